causald_program(causald-worker libexec/causald main.c job engine)
