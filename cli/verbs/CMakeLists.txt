causald_module(verbs MODULES gpu_lib base client report)
