causald_subdirectories()
causald_program(causalctl bin main.c verbs client)
