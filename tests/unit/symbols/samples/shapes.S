/* Functions whose every instruction is known. A label NAME_probe is where NAME must be counted. */
#define BEGIN(name) .globl name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define LABEL(name) .globl name; name:

    .text
BEGIN(pushes)
    endbr64
    movabs $0x9090909090909090, %rax
LABEL(pushes_probe)
    push %r12
    pop %r12
LABEL(pushes_return)
    ret
END(pushes)

BEGIN(calls)
    sub $8, %rsp
LABEL(calls_probe)
    call pushes
LABEL(calls_resumed)
    add $8, %rsp
    ret
END(calls)

BEGIN(branches)
    test %edi, %edi
LABEL(branches_probe)
    jz 1f
    push %rbx
    pop %rbx
1:  ret
END(branches)

BEGIN(loops)
LABEL(loops_probe)
    mov $3, %ecx
1:  dec %ecx
    jnz 1b
    ret
END(loops)

BEGIN(loops_through_cold)
LABEL(loops_through_cold_probe)
    mov $3, %ecx
2:  dec %ecx
    jnz cold
    ret
END(loops_through_cold)

BEGIN(cold)
    jmp 2b
END(cold)

BEGIN(switches)
LABEL(switches_probe)
    lea 1f(%rip), %rdx
1:  dec %edi
    js 2f
    jmp *%rdx
2:  ret
END(switches)

BEGIN(leaf)
LABEL(leaf_probe)
    xor %eax, %eax
    ret
END(leaf)

BEGIN(locks)
    lock incl (%rdi)
    ret
END(locks)

BEGIN(marks)
    xor %eax, %eax
LABEL(marks_nop)
    nop
    ret
END(marks)

BEGIN(long_nops)
    .byte 0x0f, 0x1f, 0x44, 0x00, 0x00
    .byte 0x66, 0x66, 0x66, 0x66, 0x90
    .byte 0x66, 0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00
    .byte 0x0f, 0x1f, 0x40, 0x00
    ret
END(long_nops)

/* No unwind entry, and a symbol that points into the operand. */
    .globl bare, askew
    .type bare, @function
    .type askew, @function
    .p2align 4
bare:
    xor %eax, %eax
    ret
    .size bare, . - bare
    movabs $0xc390909090909090, %rax
    .set askew, . - 4
    .size askew, 4
    ret

    .section .probes, "aw"
    .p2align 1
LABEL(guard)
    .short 0
    .data
    .p2align 1
LABEL(balance)
    .short 0
    .section .note.GNU-stack, "", @progbits
