((package_declaration [(identifier) (scoped_identifier)] @name) @namespace (#set! to_the_end "yes"))
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(compact_constructor_declaration name: (_) @name) @method
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))

(method_invocation object: (_)? @receiver name: (_) @call arguments: (_) @arguments)
(explicit_constructor_invocation constructor: (_) @call arguments: (_) @arguments)
(object_creation_expression
  type: [
    (type_identifier) @call
    (generic_type (type_identifier) @call)
    (scoped_type_identifier (_) @receiver (type_identifier) @call .)
    (generic_type (scoped_type_identifier (_) @receiver (type_identifier) @call .))]
  arguments: (_) @arguments)
(method_reference . (_) @receiver (identifier) @call .)

(import_declaration (scoped_identifier) @member .)
(import_declaration [(identifier) (scoped_identifier)] @member (asterisk) @alias)
