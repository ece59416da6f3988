// Call frame programs built in code, run over an array for a stack.
#include "base/buf.h"
#include "support/test.h"
#include "unwind/cfi.h"
#include "unwind/cursor.h"

enum {
    FUNCTION = 0x4000,
    STACK = 0x7000,
    CALLER = 0x5555
};
enum {
    SP = DWARF_REG_SP,
    FP = DWARF_REG_FP,
    RA = DWARF_REG_RETURN
};

#define DEF_CFA(reg, offset) 0x0c, reg, offset
#define DEF_CFA_REGISTER(reg) 0x0d, reg
#define DEF_CFA_OFFSET(offset) 0x0e, offset
#define SAVED_BELOW_CFA(reg, words) 0x80 | (reg), words
#define ADVANCE(bytes) 0x40 | (bytes)
#define BREG(reg, offset) 0x70 + (reg), offset
#define PROGRAM(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

struct scene {
    struct buf frames;
    struct cfi_table table;
    uint64_t stack[16];
    struct unwind_cursor cursor;
};

static void scene_deinit(struct scene *scene)
{
    cfi_table_deinit(&scene->table);
    buf_deinit(&scene->frames);
}

// One function of 64 bytes, on entry to which the return address is at sp.
static void describe(struct scene *scene, const uint8_t *program, size_t len)
{
    const uint8_t cie[] = {0, 0, 0, 0, 1, 0, 1, 0x78, RA, DEF_CFA(SP, 8), SAVED_BELOW_CFA(RA, 1)};
    struct buf *out = &scene->frames;
    buf_u32le(out, sizeof cie);
    buf_append(out, cie, sizeof cie);
    buf_u32le(out, (uint32_t)(20 + len));
    buf_u32le(out, (uint32_t)out->len);
    buf_u64le(out, FUNCTION);
    buf_u64le(out, 64);
    buf_append(out, program, len);
    struct cfi_section frames = {out->data, out->len, 0x9000};
    assert_ok(cfi_table_init(&scene->table, frames, (struct cfi_section){0}));
}

static enum unwind_result step_at(struct scene *scene, uint64_t offset)
{
    struct unwind_cursor *cursor = &scene->cursor;
    cursor->pc = FUNCTION + offset;
    cursor->regs[SP] = STACK;
    cursor->views[0] = (struct stack_view){STACK, (uint8_t *)scene->stack, sizeof scene->stack};
    cursor_start(cursor);
    struct unwind_rule rule;
    return cfi_find_rule(&scene->table, cursor->pc, &rule) ? unwind_step(cursor, &rule)
                                                           : UNWIND_LOST;
}

static void assert_steps_to(struct scene *scene, uint64_t offset, uint64_t pc, uint64_t sp)
{
    assert_int_equal(step_at(scene, offset), UNWIND_STEPPED);
    assert_int_equal(scene->cursor.pc, pc);
    assert_int_equal(scene->cursor.regs[SP], sp);
}

TEST(each_row_holds_from_its_own_address_and_remembered_ones_return)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {1, 2, 3}};
    describe(&scene, PROGRAM(ADVANCE(4), DEF_CFA_OFFSET(24), ADVANCE(4), 0x0a, DEF_CFA_OFFSET(16),
                             ADVANCE(4), 0x0b));
    assert_steps_to(&scene, 3, 1, STACK + 8);
    assert_steps_to(&scene, 4, 3, STACK + 24);
    assert_steps_to(&scene, 8, 2, STACK + 16);
    assert_steps_to(&scene, 63, 3, STACK + 24);
    assert_int_equal(step_at(&scene, 64), UNWIND_LOST);
}

TEST(a_plt_stubs_frame_depends_on_where_in_it_the_pc_is)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {1, 2}};
    // sp + 8 + (((pc & 15) >= 11) << 3)
    describe(&scene, PROGRAM(0x0f, 12, BREG(SP, 8), 0x92, DWARF_REG_PC, 0, 0x3f, 0x1a, 0x3b, 0x2a,
                             0x33, 0x24, 0x22));
    assert_steps_to(&scene, 16 + 10, 1, STACK + 8);
    assert_steps_to(&scene, 16 + 11, 2, STACK + 16);
}

TEST(a_realigned_frame_is_found_through_memory)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {[3] = STACK + 80, [4] = 77, [9] = CALLER}};
    scene.cursor.regs[FP] = STACK + 32;
    // The CFA is stored at fp - 8, and the caller's fp at fp.
    describe(&scene, PROGRAM(0x0f, 3, BREG(FP, 0x78), 0x06, 0x10, FP, 2, BREG(FP, 0)));
    assert_steps_to(&scene, 0, CALLER, STACK + 80);
    assert_int_equal(scene.cursor.regs[FP], 77);
}

TEST(naming_a_register_after_an_expression_keeps_the_earlier_offset)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {[2] = CALLER}};
    scene.cursor.regs[0] = STACK + 16;
    describe(&scene, PROGRAM(0x0f, 1, 0x30, DEF_CFA_REGISTER(0)));
    assert_steps_to(&scene, 0, CALLER, STACK + 24);
}

TEST(a_return_address_may_be_in_a_register_as_in_vfork)
{
    AUTO(scene_deinit) struct scene scene = {0};
    scene.cursor.regs[5] = CALLER;
    describe(&scene, PROGRAM(DEF_CFA_OFFSET(0), 0x09, RA, 5));
    assert_steps_to(&scene, 0, CALLER, STACK);
}

TEST(a_register_that_an_epilogue_has_popped_keeps_its_value)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {CALLER}};
    scene.cursor.regs[FP] = 77;
    describe(&scene, PROGRAM(SAVED_BELOW_CFA(FP, 2)));
    assert_steps_to(&scene, 0, CALLER, STACK + 8);
    uint64_t fp = 0;
    assert_true(cursor_reg(&scene.cursor, FP, &fp));
    assert_int_equal(fp, 77);
}

TEST(an_undefined_return_address_is_the_root)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {CALLER}};
    describe(&scene, PROGRAM(0x07, RA));
    assert_int_equal(step_at(&scene, 0), UNWIND_ROOT);
}

static void assert_lost(const uint8_t *program, size_t len)
{
    AUTO(scene_deinit) struct scene scene = {.stack = {CALLER}};
    describe(&scene, program, len);
    assert_int_equal(step_at(&scene, 0), UNWIND_LOST);
    assert_int_equal(scene.cursor.pc, FUNCTION);
}

TEST(wrong_programs_lose_the_walk_and_nothing_else)
{
    assert_lost(PROGRAM(0x0e, 0xff, 0x7f));             // a CFA beyond the stack
    assert_lost(PROGRAM(DEF_CFA(99, 8)));               // no such register
    assert_lost(PROGRAM(0x0b));                         // nothing was remembered
    assert_lost(PROGRAM(0x0a, 0x0a, 0x0a, 0x0a, 0x0a)); // too much is
    assert_lost(PROGRAM(0x0f, 100, 0x30));              // an expression beyond its entry
    assert_lost(PROGRAM(0x0f, 1, 0x22));                // adding nothing
    assert_lost(PROGRAM(0x0f, 2, 0x30, 0x06));          // reading address 0
    assert_lost(PROGRAM(0x13, 1, 0x16, RA, 1, 0x31));   // a caller below its callee
}
