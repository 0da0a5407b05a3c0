// Describes a value's type and shape.

#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "json.h"
#include "table.h"

bool is_floating(lnr_dtype dtype);
bool is_complex(lnr_dtype dtype);
bool is_container(lnr_dtype dtype); // A sequence, a map or an optional.

// Whether `lnr_tensor_get` reads the type.
bool is_real(lnr_dtype dtype);

// The size of the last axis, or 1 for a scalar.
size_t last_size(const lnr_tensor *tensor);

// Item `index` of a container.
lnr_tensor *item_at(const lnr_tensor *container, size_t index);

// The port that has the shape of a port's tensors: itself, its `lnr_port_item`, or NULL.
const lnr_port *tensors_of(const lnr_port *port);

// Each gives text for the caller to free: "[2, 3]", and "sequence of map from int64 to float32".
char *describe_shape(const lnr_tensor *tensor);
char *describe_port_type(const lnr_port *port);

// Adds three cells: the name, the type and the shape.
void describe_in_table(const lnr_binding *binding, table *rows);

// Writes the members "name", "dtype" and "shape".
void describe_in_json(const lnr_binding *binding, json *out);

#endif
