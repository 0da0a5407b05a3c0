// The public functions for tensors on devices.

#include "api/session.h"

lnr_status *lnr_tensor_create_on(lnr_device *device, lnr_dtype dtype, int rank,
                                 const int64_t *shape, lnr_tensor **tensor) {
    if (!lnr_device_or_host(device)) {
        return lnr_tensor_create(dtype, rank, shape, tensor);
    }
    LNR_REQUIRE(tensor);
    lnr_tensor described, *made;
    LNR_TRY(lnr_tensor_describe(&described, dtype, rank, shape));
    LNR_TRY(lnr_tensor_create_like_on(device, &described.view, &made));
    lnr_status *status =
        lnr_device_write(device, (lnr_memory){made->buffer}, NULL, lnr_view_bytes(&made->view));
    if (status) {
        lnr_tensor_free(made);
    } else {
        *tensor = made;
    }
    return status;
}

lnr_device *lnr_tensor_device(const lnr_tensor *tensor) {
    return tensor->device;
}

lnr_status *lnr_tensor_copy(lnr_tensor *to, const lnr_tensor *from) {
    LNR_REQUIRE(to);
    LNR_REQUIRE(from);
    if (to->view.dtype != from->view.dtype || !lnr_view_same_shape(&to->view, &from->view)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "a tensor of %s %s cannot be copied to one of %s %s",
                        lnr_dtype_name(from->view.dtype), lnr_view_phrase(&from->view).text,
                        lnr_dtype_name(to->view.dtype), lnr_view_phrase(&to->view).text);
    }
    if (lnr_dtype_in(from->view.dtype, LNR_CONTAINERS)) {
        return lnr_fail(LNR_UNSUPPORTED, "a %s cannot be copied whole: copy each of its items",
                        lnr_dtype_name(from->view.dtype));
    }
    LNR_TRY(lnr_tensor_transfer(to, from));
    return lnr_tensor_own_pointees(to);
}
