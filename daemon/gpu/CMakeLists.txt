causald_module(gpu_pure SOURCES event.c queue.c decoders.c loader.c memory.c waves.c MODULES gpu_lib)
causald_subdirectories()
