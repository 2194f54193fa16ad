causald_module(report MODULES render)
