; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @method
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(variable_declarator name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator name: (identifier) @name value: (object)) @container
; A component or a function that a well-known wrapper hands back.
(variable_declarator name: (identifier) @name
  value: (call_expression function: (_) @_wrapper
    arguments: (arguments . [(arrow_function) (function_expression)]))
  (#match? @_wrapper "^(React[.])?(memo|forwardRef|useCallback)$")) @function
(assignment_expression left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]
  (#not-eq? @name "module.exports")) @function
(assignment_expression left: (member_expression) @name right: (class)
  (#not-eq? @name "module.exports")) @class
(arguments (function_expression name: (_) @name) @function)
(return_statement (function_expression name: (_) @name) @function)
(parenthesized_expression (function_expression name: (_) @name) @function)

(call_expression function: [(identifier) (super)] @call)
(call_expression function: (member_expression object: (_) @receiver property: (_) @call))
(new_expression constructor: (identifier) @call)
(new_expression constructor: (member_expression object: (_) @receiver property: (_) @call))
(decorator (identifier) @call)

((import_statement source: (string) @from) (#set! alias ""))
((import_statement (import_clause (identifier) @alias) source: (_) @from) (#set! member "default"))
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @from)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member alias: (_)? @alias)))
  source: (_) @from)
(export_statement (export_clause (export_specifier name: (_) @member alias: (_)? @alias))
  source: (_) @from)
(export_statement (export_clause (export_specifier name: (_) @member alias: (_) @alias)) !source)
(export_statement "*" @alias source: (_) @from)
(export_statement (namespace_export (identifier) @alias) source: (_) @from)
((export_statement "default" declaration: (_ name: (_) @member)) @outside (#set! alias "default"))
((export_statement value: (identifier) @member) (#set! alias "default"))
((export_statement value: [(arrow_function) (function_expression)] @function) (#set! name "default"))
((export_statement value: (class) @class) (#set! name "default"))
((export_statement value: (object) @container) (#set! name "default"))

; CommonJS
((call_expression function: (_) @_f arguments: (arguments . (string) @from))
  (#any-of? @_f "require" "import") (#set! alias ""))
(variable_declarator name: (identifier) @alias
  value: [
    (call_expression function: (identifier) @_f arguments: (arguments . (string) @from))
    (member_expression
      object: (call_expression function: (identifier) @_f arguments: (arguments . (string) @from))
      property: (_) @member)]
  (#eq? @_f "require"))
(variable_declarator
  name: (object_pattern [
    (shorthand_property_identifier_pattern) @member
    (pair_pattern key: (property_identifier) @member value: (identifier) @alias)])
  value: (call_expression function: (identifier) @_f arguments: (arguments . (string) @from))
  (#eq? @_f "require"))
((assignment_expression left: (member_expression) @_to
  right: (call_expression function: (identifier) @_f arguments: (arguments . (string) @from)))
  (#eq? @_to "module.exports") (#eq? @_f "require") (#set! alias "*"))
((assignment_expression left: (member_expression) @_to
  right: [(identifier) @member (function_expression name: (_) @member) (class name: (_) @member)])
  @outside (#eq? @_to "module.exports") (#set! alias "default"))
((assignment_expression left: (member_expression) @_to
  right: [(function_expression name: (_)? @name) @function (arrow_function) @function
          (class name: (_)? @name) @class])
  (#eq? @_to "module.exports") (#set! name "default"))
(assignment_expression left: (member_expression) @_to
  right: (object (pair key: (property_identifier) @alias value: (identifier) @member))
  (#eq? @_to "module.exports"))
(assignment_expression left: (member_expression object: (_) @_to property: (_) @alias)
  right: (identifier) @member
  (#any-of? @_to "exports" "module.exports"))

[(arrow_function) (function_expression) (for_in_statement) (catch_clause)] @block
(variable_declarator name: (identifier) @local)
(arrow_function parameter: (identifier) @local)
(for_in_statement left: (identifier) @local)
(catch_clause parameter: (identifier) @local)
(shorthand_property_identifier_pattern) @local
(pair_pattern value: (identifier) @local)
(array_pattern (identifier) @local)
(assignment_pattern left: (identifier) @local)
