#include "workload/program.h"

#include <stdio.h>
#include <string.h>

#include "support/test.h"

// In `words`, "|" stands for the NUL between two.
static void assert_named(const char *executable, const char *words, const char *expected)
{
    char command[256];
    size_t len = (size_t)snprintf(command, sizeof command, "%s", words);
    for (char *bar = command; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    AUTO(buf_deinit) struct buf name = {0};
    program_name(executable, (struct command_line){command, len}, &name);
    assert_string_equal(buf_str(&name), expected);
}

TEST(a_native_program_is_named_by_its_executable)
{
    assert_named("/usr/sbin/nginx", "nginx: worker process", "nginx");
    assert_named("/usr/bin/pythonize", "pythonize|shop.py", "pythonize");
    assert_named("/bin/busybox", "/bin/gzip|-9", "gzip");
}

TEST(an_interpreter_is_named_by_its_script_or_module)
{
    assert_named("/usr/bin/python3.11", "python3|-u|-W|ignore|/srv/shop.py|--port", "shop");
    assert_named("/usr/bin/python3.11", "python3|-um|http.server", "http.server");
    assert_named("/usr/bin/python3.11", "python3|-mpydoc|json", "pydoc");
    assert_named("/usr/bin/perl", "perl|-Mautodie|report.pl", "report");
    assert_named("/usr/bin/ruby3.1", "ruby|-Ilib|-r|json|bin/rails|server", "rails");
    assert_named("/usr/bin/php8.2", "php|-d|memory_limit=1G|artisan|queue:work", "artisan");
    assert_named("/usr/bin/node", "node|--require|tracing.js|gateway.mjs", "gateway");
    assert_named("/usr/lib/dotnet/dotnet", "dotnet|exec|Shop.Api.dll", "Shop.Api");
    assert_named("/usr/bin/dash", "/bin/sh|-eu|/etc/cron.daily/logrotate", "logrotate");
}

TEST(java_is_named_by_its_class_module_or_archive_without_a_version)
{
    assert_named("/jdk/bin/java", "java|-Xmx1g|-cp|a.jar:b.jar|kafka.Kafka|x", "kafka.Kafka");
    assert_named("/jdk/bin/java", "java|-jar|/opt/shop-api-1.2.3.jar", "shop-api");
    assert_named("/jdk/bin/java", "java|-p|mods|-m|shop/shop.Main", "shop");
}

TEST(a_script_with_a_common_name_is_named_by_its_project)
{
    assert_named("/usr/bin/node", "node|/srv/shop/current/dist/index.js", "shop");
    assert_named("/usr/bin/python3", "python3|/srv/shop/v12/src/main.py", "shop");
    assert_named("/usr/bin/python3", "python3|main.py", "main");
}

TEST(code_without_a_lasting_file_leaves_the_interpreters_name)
{
    assert_named("/usr/bin/python3", "python3|-c|print(secret)", "python3");
    assert_named("/usr/bin/bash", "bash|-ec|echo secret", "bash");
    assert_named("/usr/bin/perl", "perl|-lane|print secret", "perl");
    assert_named("/usr/bin/python3", "python3|-cprint(1)|secret", "python3");
    assert_named("/usr/bin/node", "node|-pe|secret", "node");
    assert_named("/usr/bin/node", "node|--eval=go()|secret", "node");
    assert_named("/usr/bin/python3", "python3|-|secret", "python3");
    assert_named("/usr/bin/bash", "bash|/tmp/job8231.sh", "bash");
    assert_named("/usr/bin/bash", "-bash", "bash");
    assert_named("/usr/bin/ruby", "", "ruby");
}

TEST(a_server_that_sets_a_title_is_named_by_its_first_word)
{
    assert_named("/usr/bin/python3", "gunicorn: worker [shop]", "gunicorn");
    assert_named("/usr/bin/ruby", "puma 6.4.2 (tcp://0.0.0.0:3000) [shop]", "puma");
}
