/* Lua gives the same answers in every run. */
#include <string.h>

#include "tests/support/support.h"

static const struct {
    const char *code, *printed;
} PROGRAMS[] = {
    {"for k in next, { e = 1, b = 1, [2] = 1, [true] = 1, a = 1, [1.5] = 1 } do say(k) end",
     "true 1.5 2 a b e"},
    {"local t = { c = 1, a = 1, b = 1 } for k in next, t do t[k] = nil say(k) say(next(t)) end",
     "a b b c c nil"},
    {"local t = { b = 1, d = 1 } for k in next, t do say(k) end t.c = 1 for k in next, t do say(k) "
     "end",
     "b d b c d"},
    {"local t = {} for i = 1, 6 do t[{}] = i end for _, i in pairs(t) do say(i) end",
     "1 2 3 4 5 6"},
    {"local t = {} for i = 1, 4 do t[function() return i end] = i t[work(i)] = -i end for _, i in "
     "next, t do say(i) end",
     "1 2 3 4 -1 -2 -3 -4"},
    {"local t = {} for i = 1, 3000 do t[i] = { math.min(i, 3000 - i) // 4, i } end table.sort(t, "
     "function(a, b) return a[1] < b[1] end) for i = 1, 8 do say(t[i][2]) end",
     "1 2 3 2997 2998 2999 3000 4"},
    {"local t = { 3, 1, 2 } table.sort(t) say(table.concat(t))", "123"},
    {"local a, b = {}, {} say(tostring(b):sub(8) - ('%s'):format(a):sub(8)) "
     "say(pcall(string.format, '%p', a))",
     "1 false"},
};

START_TEST(order_does_not_go_by_addresses) {
    write_file("s.lua", format("local said = {} local function say(x) said[#said + 1] = "
                               "tostring(x) end %s print(table.concat(said, ' ')) return { cpus = "
                               "1, workload = { transaction = work(1) } }",
                               PROGRAMS[_i].code));
    ck_assert_str_eq(expect(0, "smpsim s.lua").err, format("%s\n", PROGRAMS[_i].printed));
}
END_TEST

void add_repeatable_tests(TCase *tests) {
    ADD_LOOP(order_does_not_go_by_addresses, COUNT_OF(PROGRAMS));
}
