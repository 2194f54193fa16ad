causald_program(causald-launcher libexec/causald main.c)
