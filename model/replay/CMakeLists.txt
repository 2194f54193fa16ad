causald_module(replay MODULES estimate)
