// What a probe prints for generate.py: the name of one row, then its fields.
#pragma once

#include <stddef.h>
#include <stdio.h>

/** Names the row, as printf() would. It replaces any row of that name. */
#define ROW(...) (printf(__VA_ARGS__), putchar('\n'))

/** `field` is any designator of the row's struct, such as `frame.size` or `kinds[2]`. */
#define VALUE(field, value) printf("%s %lld\n", #field, (long long)(value))
#define BITS(field, value) printf("%s 0x%llx\n", #field, (unsigned long long)(value))
#define OFFSET(field, type, member) printf("%s %zu\n", #field, offsetof(type, member))
#define SIZE(field, type) printf("%s %zu\n", #field, sizeof(type))
