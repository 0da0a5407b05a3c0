// The descriptors of cuDNN's double. The only graphs that it knows are a convolution, and one that
// is followed by a scaled addition, a bias and perhaps ReLU.

#include "cudnn_double.h"

#define KIND(name) CUDNN_BACKEND_##name##_DESCRIPTOR

typedef struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    uint64_t values[8];
} attribute;

typedef struct descriptor {
    cudnnBackendDescriptorType_t kind;
    bool is_final;
    int count;
    attribute attributes[8];

    // From a graph on, through its heuristics, an engine's configuration and the plan.
    convolution conv;
    const engine *engine;
} descriptor;

// Attributes --------------------------------------------------------------------------------------

static size_t size_of(cudnnBackendAttributeType_t type) {
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
        return sizeof(bool);
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return 8;
    default:
        return 4;
    }
}

static const attribute *find(const descriptor *owner, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type) {
    for (const attribute *each = owner->attributes; each < owner->attributes + owner->count;
         each++) {
        if (each->name == name) {
            DOUBLE_REQUIRE(each->type == type, "attribute %d has the type %d", name, each->type);
            return each;
        }
    }
    double_misuse("a descriptor of kind %d lacks attribute %d", owner->kind, name);
}

static void *copy_values(const attribute *from, int64_t count, void *to) {
    DOUBLE_REQUIRE(from->count == count, "attribute %d has the wrong length", from->name);
    return memcpy(to, from->values, (size_t)count * size_of(from->type));
}

#define FIND(owner, name, type) find(owner, CUDNN_ATTR_##name, CUDNN_TYPE_##type)
#define VALUE(owner, name, type, c_type)                                                           \
    (*(c_type *)copy_values(FIND(owner, name, type), 1, (c_type[1]){0}))
#define PART(owner, name, kind) of_kind(VALUE(owner, name, BACKEND_DESCRIPTOR, void *), KIND(kind))

static const descriptor *of_kind(const descriptor *part, cudnnBackendDescriptorType_t kind) {
    DOUBLE_REQUIRE(part && part->kind == kind && part->is_final,
                   "a finished descriptor of kind %d is needed", kind);
    return part;
}

// Graphs ------------------------------------------------------------------------------------------

static tensor read_tensor(const descriptor *from) {
    cudnnDataType_t type = VALUE(from, TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t);
    tensor made = {
        .id = VALUE(from, TENSOR_UNIQUE_ID, INT64, int64_t),
        .alignment = VALUE(from, TENSOR_BYTE_ALIGNMENT, INT64, int64_t),
        .rank = FIND(from, TENSOR_DIMENSIONS, INT64)->count,
        .shape = {[4] = 1},
        .is_half = type == CUDNN_DATA_HALF,
        .is_virtual = VALUE(from, TENSOR_IS_VIRTUAL, BOOLEAN, bool),
    };
    DOUBLE_REQUIRE(made.rank == 4 || made.rank == 5, "a tensor has rank %d", (int)made.rank);
    DOUBLE_REQUIRE(type == CUDNN_DATA_FLOAT || (made.is_half && !made.is_virtual),
                   "a tensor has the type %d", type);
    copy_values(FIND(from, TENSOR_DIMENSIONS, INT64), made.rank, made.shape);
    copy_values(FIND(from, TENSOR_STRIDES, INT64), made.rank, made.strides);
    int64_t stride = 1;
    for (int64_t i = 0; i < made.rank; i++) {
        int64_t axis = i == 0 ? 1 : i == made.rank - 1 ? 0 : made.rank - i;
        DOUBLE_REQUIRE(made.shape[axis] > 0 && made.strides[axis] == stride,
                       "a tensor is not packed with its channels last");
        stride *= made.shape[axis];
    }
    return made;
}

#define TENSOR_OF(owner, name) read_tensor(PART(owner, OPERATION_##name, TENSOR))

static bool has_shape_of(const tensor *a, const tensor *b) {
    return a->rank == b->rank && memcmp(a->shape, b->shape, sizeof a->shape) == 0;
}

static void read_window(const descriptor *window, convolution *conv) {
    const tensor *x = &conv->tensors[X], *w = &conv->tensors[W], *y = &conv->tensors[Y];
    int64_t axes = VALUE(window, CONVOLUTION_SPATIAL_DIMS, INT64, int64_t), after[3];
    DOUBLE_REQUIRE(x->rank == axes + 2 && w->rank == x->rank && y->rank == x->rank, "ranks differ");
    DOUBLE_REQUIRE(VALUE(window, CONVOLUTION_COMP_TYPE, DATA_TYPE, int) == CUDNN_DATA_FLOAT,
                   "sums are not float32");
    DOUBLE_REQUIRE(VALUE(window, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, int) ==
                       CUDNN_CROSS_CORRELATION,
                   "the weights are to be flipped");
    copy_values(FIND(window, CONVOLUTION_PRE_PADDINGS, INT64), axes, conv->pads);
    copy_values(FIND(window, CONVOLUTION_POST_PADDINGS, INT64), axes, after);
    copy_values(FIND(window, CONVOLUTION_FILTER_STRIDES, INT64), axes, conv->strides);
    copy_values(FIND(window, CONVOLUTION_DILATIONS, INT64), axes, conv->dilations);
    for (int i = 0; i < axes; i++) {
        int64_t reach = (w->shape[2 + i] - 1) * conv->dilations[i] + 1;
        int64_t slack = conv->pads[i] + x->shape[2 + i] + after[i] - reach;
        DOUBLE_REQUIRE(conv->pads[i] >= 0 && after[i] >= 0 && slack >= 0 &&
                           y->shape[2 + i] == slack / conv->strides[i] + 1,
                       "the output does not have the size that the window gives");
    }
    DOUBLE_REQUIRE(x->shape[1] % w->shape[1] == 0 && y->shape[0] == x->shape[0] &&
                       w->shape[0] % (x->shape[1] / w->shape[1]) == 0 && y->shape[1] == w->shape[0],
                   "the batches or the channels do not fit");
}

static convolution read_forward(const descriptor *from) {
    convolution conv = {{TENSOR_OF(from, CONVOLUTION_FORWARD_X),
                         TENSOR_OF(from, CONVOLUTION_FORWARD_W),
                         TENSOR_OF(from, CONVOLUTION_FORWARD_Y)}};
    DOUBLE_REQUIRE(VALUE(from, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, float) == 1 &&
                       VALUE(from, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, float) == 0,
                   "the double scales no convolution");
    read_window(PART(from, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CONVOLUTION), &conv);
    return conv;
}

// Checks that an operation reads the result so far, and makes its own the result.
static void follow(convolution *conv, const descriptor *operation, cudnnPointwiseMode_t mode) {
    of_kind(operation, KIND(OPERATION_POINTWISE));
    const descriptor *function = PART(operation, OPERATION_POINTWISE_PW_DESCRIPTOR, POINTWISE);
    DOUBLE_REQUIRE(VALUE(function, POINTWISE_MODE, POINTWISE_MODE, unsigned) == mode &&
                       VALUE(function, POINTWISE_MATH_PREC, DATA_TYPE, int) == CUDNN_DATA_FLOAT &&
                       VALUE(operation, OPERATION_POINTWISE_ALPHA1, FLOAT, float) == 1,
                   "the double does not know this graph");
    tensor x = TENSOR_OF(operation, POINTWISE_XDESC), y = TENSOR_OF(operation, POINTWISE_YDESC);
    DOUBLE_REQUIRE(x.is_virtual && x.id == conv->tensors[Y].id && y.id != x.id &&
                       has_shape_of(&x, &y),
                   "the operations are not a chain");
    conv->tensors[Y] = y;
}

static void read_epilogue(convolution *conv, const descriptor *const *operations) {
    tensor *residual = &conv->tensors[RESIDUAL], *bias = &conv->tensors[BIAS];
    follow(conv, operations[0], CUDNN_POINTWISE_ADD);
    *residual = TENSOR_OF(operations[0], POINTWISE_BDESC);
    conv->residual_scale = VALUE(operations[0], OPERATION_POINTWISE_ALPHA2, FLOAT, float);
    DOUBLE_REQUIRE(has_shape_of(residual, &conv->tensors[Y]), "the residual has another shape");

    follow(conv, operations[1], CUDNN_POINTWISE_ADD);
    *bias = TENSOR_OF(operations[1], POINTWISE_BDESC);
    tensor channels = {.rank = residual->rank, .shape = {1, residual->shape[1], 1, 1, 1}};
    DOUBLE_REQUIRE(has_shape_of(bias, &channels) &&
                       VALUE(operations[1], OPERATION_POINTWISE_ALPHA2, FLOAT, float) == 1,
                   "the bias is not one number for each channel");
    if (conv->has_relu) {
        follow(conv, operations[2], CUDNN_POINTWISE_RELU_FWD);
    }
}

static convolution read_graph(const descriptor *graph) {
    require_handle(VALUE(graph, OPERATIONGRAPH_HANDLE, HANDLE, cudnnHandle_t));
    const attribute *listed = FIND(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR);
    DOUBLE_REQUIRE(listed->count != 2 && listed->count <= 4, "the double does not know this graph");
    const descriptor *operations[4];
    copy_values(listed, listed->count, operations);
    convolution conv = read_forward(of_kind(operations[0], KIND(OPERATION_CONVOLUTION_FORWARD)));
    conv.is_fused = listed->count > 1;
    conv.has_relu = listed->count == 4;
    if (conv.is_fused) {
        read_epilogue(&conv, operations + 1);
    }
    for (int i = 0; i <= (conv.is_fused ? BIAS : Y); i++) {
        DOUBLE_REQUIRE(!conv.tensors[i].is_virtual, "an end of the graph is virtual");
        DOUBLE_REQUIRE(conv.tensors[i].is_half == conv.tensors[X].is_half, "the types differ");
    }
    return conv;
}

// The functions -----------------------------------------------------------------------------------

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, void **result) {
    BEGIN("");
    descriptor *made = *result = make_zeroed(sizeof *made);
    made->kind = kind;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(void *object) {
    DOUBLE_REQUIRE(object, "%s is given NULL", __func__);
    free(object);
    return double_call(__func__, "");
}

cudnnStatus_t cudnnBackendSetAttribute(void *object, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values) {
    BEGIN("");
    descriptor *owner = object;
    DOUBLE_REQUIRE(!owner->is_final, "a finished descriptor is changed");
    DOUBLE_REQUIRE(owner->count < 8 && count > 0 && count <= 8, "attribute %d is too much", name);
    attribute *made = &owner->attributes[owner->count++];
    *made = (attribute){name, type, count};
    memcpy(made->values, values, (size_t)count * size_of(type));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(void *object) {
    BEGIN("");
    descriptor *self = object;
    if (self->kind == KIND(OPERATIONGRAPH)) {
        self->conv = read_graph(self);
    } else if (self->kind == KIND(ENGINEHEUR)) {
        FIND(self, ENGINEHEUR_MODE, HEUR_MODE);
        self->conv = PART(self, ENGINEHEUR_OPERATION_GRAPH, OPERATIONGRAPH)->conv;
    } else if (self->kind == KIND(EXECUTION_PLAN)) {
        require_handle(VALUE(self, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t));
        const descriptor *configuration = PART(self, EXECUTION_PLAN_ENGINE_CONFIG, ENGINECFG);
        self->conv = configuration->conv;
        self->engine = configuration->engine;
        if (self->conv.tensors[W].shape[1] % self->engine->channel_multiple != 0) {
            return CUDNN_STATUS_NOT_SUPPORTED;
        }
    }
    self->is_final = true;
    return CUDNN_STATUS_SUCCESS;
}

// A descriptor is given by filling in an empty one of the caller's.
static void fill_in(descriptor *empty, cudnnBackendDescriptorType_t kind, const convolution *conv,
                    const engine *chosen) {
    DOUBLE_REQUIRE(empty->kind == kind && !empty->is_final, "an empty descriptor is needed");
    *empty = (descriptor){kind, true, .conv = *conv, .engine = chosen};
}

static int64_t give_suggestions(const descriptor *heuristics, int64_t wanted,
                                descriptor **results) {
    const engine *engines;
    int64_t count = list_engines(&heuristics->conv, &engines);
    for (int64_t i = 0; i < count && i < wanted; i++) {
        fill_in(results[i], KIND(ENGINECFG), &heuristics->conv, &engines[i]);
    }
    return wanted > 0 && wanted < count ? wanted : count;
}

static int64_t give_notes(uint32_t bits, int64_t wanted, unsigned *notes) {
    int64_t count = 0;
    for (unsigned note = 0; note < 32 && count < wanted; note++) {
        if (bits >> note & 1) {
            notes[count++] = note;
        }
    }
    return count;
}

cudnnStatus_t cudnnBackendGetAttribute(void *const object, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t wanted,
                                       int64_t *count, void *values) {
    BEGIN("");
    const descriptor *owner = object;
#define IS(kind, attribute, its_type)                                                              \
    (name == CUDNN_ATTR_##attribute && type == CUDNN_TYPE_##its_type && of_kind(owner, KIND(kind)))
    *count = 1;
    if (IS(ENGINEHEUR, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR)) {
        *count = give_suggestions(owner, wanted, values);
    } else if (IS(ENGINECFG, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR)) {
        fill_in(*(descriptor **)values, KIND(ENGINE), &owner->conv, owner->engine);
    } else if (IS(ENGINE, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE)) {
        *count = give_notes(owner->engine->numerical_notes, wanted, values);
    } else if (IS(ENGINE, ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE)) {
        *count = give_notes(owner->engine->behavior_notes, wanted, values);
    } else if (IS(EXECUTION_PLAN, EXECUTION_PLAN_WORKSPACE_SIZE, INT64)) {
        *(int64_t *)values = owner->engine->workspace_size;
    } else {
        double_misuse("the double gives no attribute %d of type %d", name, type);
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void *object, void *pack) {
    const descriptor *plan = of_kind(object, KIND(EXECUTION_PLAN));
    conv_job job = {plan->conv, plan->engine};
    BEGIN(job.conv.has_relu ? "bias,relu" : job.conv.is_fused ? "bias" : "bare");
    require_handle(handle);
    of_kind(pack, KIND(VARIANT_PACK));
    int count = job.conv.is_fused ? TENSORS : Y + 1;
    int64_t ids[TENSORS];
    void *addresses[TENSORS];
    copy_values(FIND(pack, VARIANT_PACK_UNIQUE_IDS, INT64), count, ids);
    copy_values(FIND(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR), count, addresses);
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            job.addresses[i] = ids[j] == job.conv.tensors[i].id ? addresses[j] : job.addresses[i];
        }
        require_aligned(job.addresses[i], (size_t)job.conv.tensors[i].alignment, "a tensor");
    }
    job.workspace = VALUE(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, void *);
    if (job.engine->workspace_size) {
        require_aligned(job.workspace, 128, "the workspace");
    }
    double_enqueue(handle->stream, run_job, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}
