causald_module(gpu_debugger MODULES gpu_lib)
causald_program(causald-gpu-debugger libexec/causald main.c gpu_debugger)
