causald_subdirectories()
causald_program(causalctl bin main.c client gpu_verbs)
