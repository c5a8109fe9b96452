(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name) @type
(internal_module name: [(identifier) (nested_identifier)] @name) @module
(ambient_declaration (function_signature name: (_) @name) @function)
(interface_body (method_signature name: (property_identifier) @name) @method)
(abstract_method_signature name: (property_identifier) @name) @method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method
(extends_clause value: (_) @base)
(extends_type_clause type: (_) @base)
(implements_clause (_) @base)

(import_require_clause (identifier) @alias source: (_) @from)

(required_parameter pattern: (identifier) @local)
(optional_parameter pattern: (identifier) @local)
