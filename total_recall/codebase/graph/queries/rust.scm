(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @interface
(type_item name: (_) @name) @type
(macro_definition name: (_) @name) @macro
(mod_item name: (_) @name body: (_)) @module
(impl_item type: [
  (type_identifier) @name
  (primitive_type) @name
  (scoped_type_identifier name: (_) @name)
  (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
  (reference_type type: [(type_identifier) @name (generic_type type: (type_identifier) @name)])
]) @container
((impl_item) @container (#set! name "impl"))

(call_expression function: [
  (identifier) @call
  (field_expression value: (_) @receiver field: (field_identifier) @call)
  (scoped_identifier path: (_) @path name: (_) @call)
  (generic_function function: [
    (identifier) @call
    (field_expression value: (_) @receiver field: (field_identifier) @call)
    (scoped_identifier path: (_) @path name: (_) @call)])])
(struct_expression name: [
  (type_identifier) @call (scoped_type_identifier path: (_) @path name: (_) @call)])
(macro_invocation macro: [(identifier) @call (scoped_identifier path: (_) @path name: (_) @call)])
; A macro's arguments are not parsed, but most tests call from there.
(token_tree (identifier) @token)

(use_declaration argument: (_) @uses)

(closure_expression) @block
(parameter pattern: (identifier) @local)
(closure_parameters (identifier) @local)
(let_declaration pattern: (identifier) @local) @whole
(for_expression pattern: (identifier) @local)
