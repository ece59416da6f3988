// Prints the row of src/runtime/php/layouts.inc for the PHP whose headers it is compiled against.
// It needs the folder that `php-config --include-dir` names, and its main, Zend and TSRM.
#include <main/php.h>

#include <Zend/zend_generators.h>

#include "../../src/runtime/php/layout.h"
#include "probe.h"

#undef printf

#ifdef ZTS
#error "a thread-safe build keeps its globals elsewhere"
#endif

#define SAME(ours, field, theirs, member)                                                          \
    _Static_assert(offsetof(struct ours, field) == offsetof(theirs, member), #member " has moved")

SAME(php_call, op, zend_execute_data, opline);
SAME(php_call, result, zend_execute_data, return_value);
SAME(php_call, function, zend_execute_data, func);
SAME(php_call, object, zend_execute_data, This.value.obj);
SAME(php_call, flags, zend_execute_data, This.u1.type_info);
SAME(php_call, caller, zend_execute_data, prev_execute_data);
SAME(php_function, type, zend_function, common.type);
SAME(php_function, flags, zend_function, common.fn_flags);
SAME(php_function, name, zend_function, common.function_name);
SAME(php_function, scope, zend_function, common.scope);
SAME(php_string, type, zend_string, gc.u.type_info);
SAME(php_string, len, zend_string, len);
_Static_assert(offsetof(zend_string, val) == sizeof(struct php_string), "val has moved");
_Static_assert(offsetof(zend_op_array, line_start) - offsetof(zend_op_array, filename) ==
                   offsetof(struct php_source, first_line),
               "line_start has moved");
_Static_assert(sizeof(zend_op) == PHP_OP_SIZE, "zend_op has another size");
_Static_assert(sizeof(zend_executor_globals) <= PHP_MAX_GLOBALS_SIZE, "the globals have grown");
_Static_assert(ZEND_CALL_CLOSURE == PHP_CALL_IS_CLOSURE, "a closure's call has another flag");
_Static_assert(IS_STRING == PHP_STRING_TYPE && GC_TYPE_MASK == PHP_TYPE_MASK &&
                   ZEND_INTERNAL_FUNCTION == PHP_INTERNAL_FUNCTION &&
                   ZEND_USER_FUNCTION == PHP_USER_FUNCTION && ZEND_EVAL_CODE == PHP_EVAL_CODE,
               "types have other numbers");

int main(void)
{
    ROW("%d.%d", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
    VALUE(major, PHP_MAJOR_VERSION);
    VALUE(minor, PHP_MINOR_VERSION);
    VALUE(api, ZEND_MODULE_API_NO);
    BITS(call_is_top, ZEND_CALL_TOP);
    BITS(call_is_generator, ZEND_CALL_GENERATOR);
    BITS(function_is_trampoline, ZEND_ACC_CALL_VIA_TRAMPOLINE);
    OFFSET(globals.current_frame, zend_executor_globals, current_execute_data);
    OFFSET(globals.stack_page_size, zend_executor_globals, vm_stack_page_size);
    OFFSET(function.ops, zend_op_array, opcodes);
    OFFSET(function.op_count, zend_op_array, last);
    OFFSET(function.source, zend_op_array, filename);
    OFFSET(generator.frame, zend_generator, execute_data);
    OFFSET(generator.parent, zend_generator, node.parent);
    OFFSET(generator.child_count, zend_generator, node.children);
    OFFSET(generator.only_child, zend_generator, node.child.single);
    OFFSET(class_name, zend_class_entry, name);
    OFFSET(op_line, zend_op, lineno);
    return 0;
}
