#include "format/otlp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(buf_deinit) struct buf message = {0};
    AUTO(otlp_request_deinit) struct otlp_request request = {0};
    pyro_error_destroy(otlp_json_to_protobuf(data, len, &message)
                           ?: otlp_request_read(message.data, message.len, &request));
    return 0;
}
