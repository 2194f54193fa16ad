causald_module(gpu_verbs MODULES client gpu_lib)
