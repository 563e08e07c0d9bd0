(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(struct_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type
(property_declaration name: (_) @name) @member
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @member
(enum_member_declaration name: (_) @name) @member
(namespace_declaration name: (_) @name) @module
(file_scoped_namespace_declaration name: (_) @name) @module

(using_directive [(qualified_name) (identifier)] @import)
