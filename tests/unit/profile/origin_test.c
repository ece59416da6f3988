#include "profile/origin.h"

#include "support/test.h"

static void assert_origin(struct frame frame, const char *kind, const char *module)
{
    AUTO(buf_deinit) struct buf found = {0};
    frame.file = frame.file ?: "";
    frame.binary = frame.binary ?: "";
    frame_module(&frame, &found);
    assert_string_equal(code_kind_name(frame_kind(&frame)), kind);
    assert_string_equal(buf_str(&found), module);
}

TEST(native_code_belongs_to_its_package_or_crate_or_else_its_binary)
{
    assert_origin((struct frame){"net/http.(*conn).serve", "/go/server.go", "/bin/app"}, "native",
                  "net/http");
    assert_origin((struct frame){"<serde::Value as Drop>::drop", "src/lib.rs", "/bin/app"},
                  "native", "serde");
    assert_origin((struct frame){"deflate.part.0", "", "/lib/libz.so.1"}, "native", "libz.so.1");
    assert_origin((struct frame){"libstdc++.so.6+0x3a40"}, "native", "libstdc++.so.6");
    assert_origin((struct frame){"main"}, "native", "");
}

TEST(interpreted_code_belongs_to_its_innermost_package_or_else_its_folder)
{
    assert_origin((struct frame){"get", "/v/site-packages/requests/api.py"}, "interpreted",
                  "requests");
    assert_origin((struct frame){"f", "/node_modules/a/node_modules/@b/c/x.js"}, "interpreted",
                  "@b/c");
    assert_origin((struct frame){"Cart#total", "/srv/models/cart.rb"}, "interpreted", "models");
    assert_origin((struct frame){"java/util/HashMap.get"}, "interpreted", "java/util");
}

TEST(kernel_code_is_known_by_its_mapping_or_its_suffix)
{
    assert_origin((struct frame){"vfs_read", "", MAPPING_KERNEL}, "kernel", "[kernel]");
    assert_origin((struct frame){"vfs_read_[k]"}, "kernel", "[kernel]");
}
