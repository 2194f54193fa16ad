#include "daemon/languages/hotspot/packages.h"
#include "daemon/languages/hotspot/steps.h"
#include "tests/unit/hotspot/model_jvm.h"

#include <criterion/criterion.h>

#ifdef __x86_64__

#define RUN "shop.Till.run@shop/Till.java:"
#define IN_SUM "shop.Till$Roll.sum@shop/Till.java:299* " RUN "303*"
#define IN_SORT "java.util.Arrays.sort@java/util/Arrays.java:300 " RUN "299*"

static struct model_jvm jvm;

static struct managed_frame compiled(uint32_t pc, uint32_t flags)
{
    return (struct managed_frame){MODEL_AT(nmethod),
                                  HOTSPOT_DETAIL(MODEL_ID, (jvm.nmethod.code_offset + pc) | flags), 0};
}

static struct managed_frame interpreted(uint32_t bytecode)
{
    const struct model_method *method = &jvm.methods[MODEL_RUN];
    uint32_t lines;
    memcpy(&lines, method->lines, sizeof(lines));
    uint32_t shape = hotspot_shape(method->head.pool, method->head.signature, method->head.code_size, lines);
    return (struct managed_frame){jvm.method_list[MODEL_RUN] | HOTSPOT_INTERPRETED,
                                  HOTSPOT_MARK(method->class.hash, method->name.hash, shape) | bytecode, 0};
}

#define expect(frame, wanted)                                                                                \
    do {                                                                                                     \
        g_autofree char *text = model_jvm_describe(&jvm, frame);                                             \
        cr_expect_str_eq(text, wanted, "%s", text);                                                          \
    } while (0)

Test(hotspot, each_version_gives_methods_with_their_lines_and_what_they_inlined)
{
    for (unsigned version = 17; version <= 25; version += 4) {
        model_jvm_init(&jvm, version);
        expect(interpreted(9), RUN "300*");
        expect(interpreted(10), RUN "303*");
        expect(interpreted(39), RUN "299*");
        expect(compiled(4, 0), RUN "303*");
        expect(compiled(19, 0), IN_SORT);
        expect(compiled(12, HOTSPOT_INNERMOST), IN_SORT);
        expect(compiled(12, HOTSPOT_AT_EDGE), RUN "300*");
        expect(compiled(50, HOTSPOT_INNERMOST), RUN "300*");
    }
}

Test(hotspot, a_loop_without_a_poll_never_goes_to_the_method_after_it)
{
    model_jvm_init(&jvm, 17);
    expect(compiled(7, HOTSPOT_INNERMOST), IN_SUM);
    expect(compiled(10, HOTSPOT_INNERMOST), IN_SUM);
    memset(jvm.code + 5, 0x90, 2);
    expect(compiled(7, HOTSPOT_INNERMOST), RUN "300*");
    jvm.points[1].scope = MODEL_IN_SORT;
    expect(compiled(7, HOTSPOT_INNERMOST), IN_SORT);
}

Test(hotspot, a_loop_in_strips_goes_to_their_poll)
{
    model_jvm_init(&jvm, 17);
    memcpy(jvm.code + 15, "\x41\x85\x02", 3);
    jvm.points[2].pc = 15;
    expect(compiled(7, HOTSPOT_INNERMOST), IN_SORT);
}

Test(hotspot, memory_that_was_reused_gives_no_name)
{
    model_jvm_init(&jvm, 21);
    struct managed_frame earlier = interpreted(0);
    model_symbol_set(&jvm.methods[MODEL_RUN].class, "shop/Door");
    expect(earlier, "gone");
    jvm.nmethod.id++;
    expect(compiled(19, 0), "gone");
    jvm.nmethod.id--;
    jvm.block[1] = false;
    expect(compiled(19, 0), "gone");
    jvm.block[1] = true;
    jvm.nmethod.method = 0;
    expect(compiled(19, 0), "gone");
}

Test(hotspot, a_class_of_the_same_name_at_the_same_address_does_not_pass_for_the_earlier_one)
{
    struct model_method *method = &jvm.methods[MODEL_RUN];
    for (int change = 0; change < 4; change++) {
        model_jvm_init(&jvm, 17);
        struct managed_frame earlier = interpreted(0);
        model_symbol_set(&method->name, change == 0 ? "walk" : "run");
        method->head.signature -= change == 1;
        method->head.code_size -= change == 2;
        method->lines[2] += change == 3;
        expect(earlier, "gone");
    }
    model_jvm_init(&jvm, 17);
    struct managed_frame unread = interpreted(0);
    unread.detail &= ~(HOTSPOT_MARK_CLASS | HOTSPOT_MARK_NAME);
    expect(unread, RUN "300*");
}

static const char *identity(void)
{
    g_autofree char *text = model_jvm_identify(&jvm, interpreted(0));
    return g_intern_string(text);
}

Test(hotspot, a_full_name_has_the_types_of_the_parameters)
{
    model_jvm_init(&jvm, 21);
    cr_expect(g_str_has_prefix(identity(), "shop.Till.run() "));
    model_symbol_set(&jvm.methods[MODEL_RUN].signature, "(I[[ZLjava/lang/String;[Lshop/Till$Roll;J)V");
    cr_expect(
        g_str_has_prefix(identity(), "shop.Till.run(int, boolean[][], String, shop.Till$Roll[], long) "),
        "%s", identity());
}

Test(hotspot, a_digest_changes_with_the_class_and_not_with_running_it)
{
    model_jvm_init(&jvm, 21);
    struct model_method *method = &jvm.methods[MODEL_RUN];
    memcpy(method->code, "\x2a\xb4\x01\x00\x68", 5); /* aload_0, getfield, imul */
    const char *loaded = identity();
    memcpy(method->code, "\xdd\xd0", 2);
    cr_expect_str_eq(identity(), loaded);
    uint8_t *const parts[] = {&method->code[4], (uint8_t *)&method->entries[4],
                              (uint8_t *)method->source.text};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        ++*parts[i];
        cr_expect_str_neq(identity(), loaded, "part %zu", i);
        --*parts[i];
    }
}

Test(hotspot, names_are_the_same_in_each_run_and_need_no_debug_information)
{
    model_jvm_init(&jvm, 17);
    struct model_method *method = &jvm.methods[MODEL_RUN];
    method->head.flags = method->pool.source = 0;
    model_symbol_set(&method->class, "shop/Till$$Lambda$14+0x00007f0c01001a00");
    expect(interpreted(0), "shop.Till$$Lambda.run@:0");
    model_symbol_set(&method->class, "Hidden+0x00007f0c01001a00");
    expect(interpreted(0), "Hidden.run@:0*");
    model_symbol_set(&method->class, "Caf\xc3\xa9\xed\xa1\x82\xed\xbe\xb7");
    expect(interpreted(0), "Café𠮷.run@:0*");
}

Test(hotspot, a_jvm_that_is_starting_is_asked_again_and_other_versions_are_refused)
{
    model_jvm_init(&jvm, 21);
    jvm.queue.end--;
    expect(interpreted(0), "EAGAIN: ");
    memset(jvm.variables, 0, sizeof(jvm.variables));
    expect(interpreted(0), "EAGAIN: ");
    model_jvm_init(&jvm, 11);
    expect(interpreted(0), "EOPNOTSUPP: HotSpot 11 is not supported");
    model_jvm_init(&jvm, 24);
    expect(interpreted(0), "EOPNOTSUPP: HotSpot 24 is not supported");
}

Test(hotspot, packages_tell_the_application_from_libraries)
{
    cr_expect_eq(packages_role("javafoo.Main.main"), PLACE_OWN);
    cr_expect_eq(packages_role("org.apache.jsp.index_jsp._jspService"), PLACE_OWN);
    cr_expect_eq(packages_role("org.apache.coyote.Request.recycle"), PLACE_LIBRARY);
    cr_expect_eq(packages_role("org.apache.catalina.core.ApplicationFilterChain.doFilter"), PLACE_DISPATCH);
}

/* The assembler writes each instruction after its length. */
#define SIZED(instruction) ".byte 2f - 1f; 1: " instruction "; 2:\n"
extern const uint8_t sized_instructions[];
/* clang-format off */
__asm__(".pushsection .rodata; sized_instructions:\n"
        SIZED("movabs $0x1122334455667788, %r10") SIZED("mov $7, %r9d") SIZED("movw $300, 8(%rsp)")
        SIZED("imul $1000, 0x1000(%rax,%rbx,8), %rcx") SIZED("testb $1, (%rax)") SIZED("testl $1, 4(,%rax,4)")
        SIZED("negq 16(%r13)") SIZED("lock addl $0, -64(%rsp)") SIZED("nopw 0x100(%rax,%rax)") SIZED("lea 9(%rip), %rax")
        SIZED("rep stosq") SIZED("bswap %r8") SIZED("btq $3, %rax") SIZED("popcnt %rax, %rbx") SIZED("pshufb %xmm1, %xmm9")
        SIZED("pextrd $1, %xmm0, %eax") SIZED("vzeroupper") SIZED("vpshufd $1, %ymm0, %ymm1") SIZED("rorx $29, %r8, %r9")
        SIZED("vpternlogd $1, 64(%r8), %zmm20, %zmm1") SIZED("vpmulld (%rax), %zmm2, %zmm3") SIZED("kmovq %rax, %k7")
        SIZED("jl . + 1000") SIZED("call *%r10") SIZED("ret") ".byte 0; .popsection");
/* clang-format on */

Test(hotspot, instructions_have_the_lengths_that_the_assembler_gave_them)
{
    unsigned count = 0;
    for (const uint8_t *at = sized_instructions; *at; at += 1 + *at, count++) {
        struct jvm_stream whole = {at + 1, at + 1 + *at, false}, cut = {at + 1, at + *at, false};
        steps_next(&whole);
        steps_next(&cut);
        cr_expect(whole.at == whole.end && !whole.bad && cut.bad, "instruction %u", count);
    }
    cr_expect_eq(count, 25);
}
#endif
