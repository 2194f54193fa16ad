/* The readers of PHP and Ruby, on structures in this process's own memory. */
#include "causald/languages/php.h"
#include "causald/languages/ruby.h"
#include "daemon/languages/php/php.h"
#include "daemon/languages/ruby/code.h"

#include <criterion/criterion.h>
#include <fcntl.h>

#define AT(variable) ((uintptr_t) & (variable))

static struct remote remote;
static GArray *places;

static void set_up(void)
{
    remote = (struct remote){.memory_fd = open("/proc/self/mem", O_RDONLY), .kept = remote_kept_new()};
    places = places_new();
}

TestSuite(scripts, .init = set_up);

static const char *last_place(bool named)
{
    if (!named)
        return "?";
    const struct managed_place *place = &g_array_index(places, struct managed_place, places->len - 1);
    g_autofree char *text = g_strdup_printf("%s %s:%u%s", place->function, place->file ?: "", place->line,
                                            place->role == PLACE_OWN ? "" : " library");
    return g_intern_string(text);
}

/* Both languages have a text after three words. */
struct text {
    uint64_t head[3];
    char text[40];
};

static uint64_t core[1], buckets[1] = {AT(core)}, registry[3] = {[2] = AT(buckets)};

static bool find_symbol(const struct remote *process G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                        struct remote_symbol *symbol)
{
    *symbol = (struct remote_symbol){AT(registry), 8};
    return true;
}

static int attach_php(uint64_t api)
{
    core[0] = api << 32;
    remote.find_symbol = find_symbol;
    return language_php.reader->attach(&remote, &(struct runtime_facts){0}, &(struct error){0});
}

static const char *php(enum php_kind kind, uint64_t address, uint64_t check)
{
    union php_frame frame = {
        .address = address / 8, .kind = kind, .line = 2, .first_line = 40, .check = check};
    return last_place(language_php.reader->describe(
        &remote, (struct managed_frame){frame.words[0], frame.words[1], false}, 0, places));
}

Test(scripts, php_is_read_only_in_known_versions)
{
    cr_expect_eq(attach_php(0), -EAGAIN);
    cr_expect_eq(attach_php(20190902), -ENOTSUP);
    cr_expect_eq(attach_php(20220829), 0);
}

Test(scripts, php_names_only_the_function_that_was_sampled)
{
    static struct text name = {{0, 11}, "total"}, class = {{0}, "Shop\\Cart"},
                       file = {{0, 12}, "/app/Cart.php"}, package = {{0, 13}, "/app/vendor/Router.php"};
    static uint64_t scope[2] = {0, AT(class)},
                    function[21] = {2, AT(name), AT(scope), [19] = AT(file), 50ULL << 32 | 40};
    attach_php(20220829);
    cr_expect_str_eq(php(PHP_KIND_FUNCTION, AT(function), php_check(10, 12, 40, 50)), "?");
    cr_expect_str_eq(php(PHP_KIND_FUNCTION, AT(function), php_check(11, 12, 40, 50)),
                     "Shop\\Cart::total /app/Cart.php:42");
    cr_expect_str_eq(php(PHP_KIND_FUNCTION, AT(function), php_check(AT(name), 12, 40, 50)),
                     "Shop\\Cart::total /app/Cart.php:42", "a page was absent");
    cr_expect_str_eq(php(PHP_KIND_FUNCTION, 0, php_check(11, 12, 40, 50)),
                     "Shop\\Cart::total /app/Cart.php:42", "it was freed");
    cr_expect_str_eq(php(PHP_KIND_CLOSURE, AT(package), php_check(0, 13, 40, 0)),
                     "{closure at Router.php:40} /app/vendor/Router.php:42 library");
}

static const char *ruby(const uint64_t *body, uint32_t check, uint32_t next)
{
    return last_place(ruby_describe_code(
        &remote, 303, (struct managed_frame){(uintptr_t)body, (uint64_t)check << 32 | next, false}, places));
}

Test(scripts, ruby_has_the_line_of_the_instruction_before_the_next)
{
    static struct text label = {{5, 0, 5}, "total"}, file = {{5, 0, 12}, "/app/cart.rb"};
    /* Its entries begin at the instructions 0, 2, 54 + 70 and 54 + 512. */
    static uint32_t entries[][3] = {{41}, {42}, {43}, {44}};
    static uint64_t pair[4] = {7 | 1 << 13, 0, AT(file), 4},
                    ranks[26] = {1 | 1 << 7 | 2 << 14, [6] = 2, [9] = 1 << 6, [16] = 3, [18] = 1},
                    body[18] = {
                        600ULL << 32, 4096, [8] = AT(pair), 0, AT(label), 40, [14] = AT(entries), 0, 4,
                        AT(ranks)};
    uint32_t check = ruby_check(&(struct ruby_body){0, 600, 4096});
    cr_expect_str_eq(ruby(body, check + 1, 2), "?");
    const uint32_t rows[][2] = {{2, 41}, {3, 42}, {124, 42}, {125, 43}, {566, 43}, {567, 44}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *expected = g_strdup_printf("total /app/cart.rb:%u", rows[i][1]);
        cr_expect_str_eq(ruby(body, check, rows[i][0]), expected);
    }
}
