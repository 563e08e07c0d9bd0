(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @value
(static_item name: (_) @name) @value
(field_declaration name: (_) @name) @member
(enum_variant name: (_) @name) @member
(mod_item name: (_) @name) @module
(impl_item type: (generic_type type: (_) @name)) @extension
(impl_item type: [(type_identifier) (scoped_type_identifier) (reference_type) (primitive_type)] @name) @extension

(use_declaration argument: (_) @import)
