causald_module(report MODULES analysis)
