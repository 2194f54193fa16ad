causald_program(causald-protocols libexec/causald main.c protocols symbols_protocol)
