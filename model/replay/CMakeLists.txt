causald_module(forecast MODULES model)
