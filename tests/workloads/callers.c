/* Each function that starts with via_ does the same work, at the far end of a stack that is hard to follow.
 */
#include <signal.h>
#include <stdint.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")
#define ROUNDS 500000

KEEP static void work(void)
{
    for (uint64_t left = ROUNDS; left; left--)
        __asm__ volatile("" : "+r"(left));
}

KEEP static void nap(void)
{
    usleep(500);
    NO_TAIL_CALL;
}

/* A recursion that takes 243 calls to come round. */
#define CALL(name)                                                                                           \
    if (depth % 243 == __COUNTER__) {                                                                        \
        descend(depth - 1, last);                                                                            \
        __asm__ volatile("# " #name);                                                                        \
        return;                                                                                              \
    }
#define CALLS_3(name) CALL(name##0) CALL(name##1) CALL(name##2)
#define CALLS_9(name) CALLS_3(name##0) CALLS_3(name##1) CALLS_3(name##2)
#define CALLS_27(name) CALLS_9(name##0) CALLS_9(name##1) CALLS_9(name##2)
#define CALLS_81(name) CALLS_27(name##0) CALLS_27(name##1) CALLS_27(name##2)

/* NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity) */
KEEP static void descend(unsigned depth, void (*last)(void))
{
    if (!depth) {
        last();
        NO_TAIL_CALL;
        return;
    }
    CALLS_81(a) CALLS_81(b) CALLS_81(c)
}

#define VIA(name, call)                                                                                      \
    KEEP static void via_##name(void)                                                                        \
    {                                                                                                        \
        call;                                                                                                \
        NO_TAIL_CALL;                                                                                        \
    }
VIA(recursion, descend(2000, work))
VIA(sleep, descend(2000, nap))

#ifdef __x86_64__
static void on_signal(int number __attribute__((unused)))
{
    work();
    NO_TAIL_CALL;
}

/* All align their stack pointer, and have no use for a frame pointer, as OpenSSL's do. */
#define ASSEMBLY(name, start, body, end)                                                                     \
    void name(uint64_t rounds);                                                                              \
    __asm__(".pushsection .text; .type " #name ", @function; " #name ":" start                               \
            "; sub $128, %rsp; and $-64, %rsp; mov %rax, 24(%rsp); mov $1, %ebp;" body                       \
            "; 1: dec %rdi; jnz 1b; mov 24(%rsp), %rsi; mov -8(%rsi), %rbp; mov %rsi, %rsp; ret;" end        \
            "; .size " #name ", . - " #name "; .popsection");
#define TABLED ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax; push %rbp; .cfi_offset %rbp, -16"
ASSEMBLY(by_register, TABLED, "", ".cfi_endproc")
ASSEMBLY(by_expression, TABLED, ".cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8; xor %eax, %eax",
         ".cfi_endproc")
ASSEMBLY(by_nothing, "mov %rsp, %rax; push %rbp", "xor %eax, %eax", "")
VIA(register, by_register(ROUNDS))
VIA(expression, by_expression(ROUNDS))
VIA(untabled, by_nothing(ROUNDS))
VIA(signal, (signal(SIGUSR1, on_signal), raise(SIGUSR1)))

/* Its table is wrong, so no caller may be given for it. */
ASSEMBLY(by_mistake, ".cfi_startproc; mov %rsp, %rax; push %rbp", "movq $1, (%rsp)", ".cfi_endproc")
VIA(mistake, by_mistake(ROUNDS))
#endif

int main(void)
{
    for (alarm(120);;) {
        via_recursion();
        via_sleep();
#ifdef __x86_64__
        via_register();
        via_expression();
        via_untabled();
        via_signal();
        via_mistake();
#endif
    }
}
