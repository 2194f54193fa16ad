causald_module(planner MODULES base analysis)
