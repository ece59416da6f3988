#include "net/multipart.h"

#include <string.h>

#include "support/test.h"

static const char type[] = "multipart/form-data; charset=x; Boundary=\"a;b\"";
static const char body[] = "preamble\r\n--a;b\r\n"
                           "content-disposition: form-data; filename=\"; name=x\"; name=\"one\"\r\n"
                           "Content-Type: text/plain\r\n\r\n"
                           "first\r\n--a\r\n--a;b  \r\n"
                           "Content-Disposition: form-data; name=two\r\n\r\n"
                           "\r\n--a;b--";

TEST(parts_are_found_by_name_with_or_without_a_filename)
{
    struct form form;
    assert_ok(multipart_read(type, body, strlen(body), &form));
    assert_int_equal(form.count, 2);
    assert_int_equal(form_find(&form, "one")->len, strlen("first\r\n--a"));
    assert_memory_equal(form_find(&form, "one")->data, "first\r\n--a", 10);
    assert_int_equal(form_find(&form, "two")->len, 0);
    assert_null(form_find(&form, "x"));
}

TEST(a_form_that_is_cut_anywhere_is_refused)
{
    struct form form;
    for (size_t len = 0; len < strlen(body); len++)
        assert_error(multipart_read(type, body, len, &form), "boundary");
}

TEST(a_form_needs_a_boundary_in_its_type)
{
    struct form form;
    assert_error(multipart_read("multipart/form-data", body, strlen(body), &form), "no usable");
}
