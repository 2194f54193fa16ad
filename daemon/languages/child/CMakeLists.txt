causald_module(languages_child MODULES elf_sections languages symbols_protocol)
causald_program(causald-languages libexec/causald main.c languages_child)
