(namespace_declaration name: (_) @name) @namespace
((file_scoped_namespace_declaration name: (_) @name) @namespace (#set! to_the_end "yes"))
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(property_declaration name: (_) @name) @property
(local_function_statement name: (_) @name) @function
(base_list [(identifier) (qualified_name) (generic_name)] @base)

(invocation_expression
  function: [
    (identifier) @call
    (generic_name) @call
    (member_access_expression expression: _ @receiver name: (_) @call)
    (member_binding_expression name: (_) @call) @receiver
    (conditional_access_expression condition: _ @receiver
      (member_binding_expression name: (_) @call))]
  arguments: (_) @arguments)
(object_creation_expression type: [(identifier) (generic_name) (qualified_name)] @call
  arguments: (_)? @arguments)
(constructor_initializer ["base" "this"] @call (argument_list) @arguments)

((using_directive !name [(identifier) (qualified_name)] @member) (#set! alias "*"))
(using_directive name: (_) @alias [(identifier) (qualified_name)] @member .)

(lambda_expression) @block
(parameter name: (_) @local)
