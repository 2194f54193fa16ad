causald_module(verbs MODULES base client report)
