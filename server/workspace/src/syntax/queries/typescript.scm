; Follows javascript.scm.
(function_signature name: (_) @name) @function
(method_signature name: (_) @name) @function
(abstract_method_signature name: (_) @name) @function
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(internal_module name: (_) @name) @module
(public_field_definition name: (_) @name) @member
(interface_body (property_signature name: (_) @name) @member)
(enum_assignment name: (_) @name) @member
(enum_body name: (_) @name @member)
