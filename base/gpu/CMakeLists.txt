causald_module(gpu_lib MODULES base)
