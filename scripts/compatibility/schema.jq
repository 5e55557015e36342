# Compares a released JSON Schema with today's. Each function gives one sentence for each break, and nothing if all is well.

# Follows "$ref" within a document.
def resolve($document):
  if type == "object" and has("$ref")
  then (.["$ref"] | split("/")[1:]) as $path | $document | getpath($path) | resolve($document)
  else . end;

# The types that a schema allows. Every integer is a number.
def allowed_types:
  [.type // ["array", "boolean", "null", "number", "object", "string"]] | flatten
  | if any(. == "number") then . + ["integer"] else . end | unique;

# A request: all that was valid must still be valid, and mean the same.
def request_breaks($old; $new):
  (($old | allowed_types) - ($new | allowed_types) | .[] | "no longer takes the type \(.)"),
  (($new.required // []) - ($old.required // []) | .[] | "newly requires \(.)"),
  (select($new.enum and ($old.enum | not)) | "now takes only \($new.enum)"),
  (select(($old | has("default")) and $old.default != $new.default) | "has another default"),
  (select($old.additionalProperties != false and $new.additionalProperties == false) | "no longer takes other fields"),
  (("const", "pattern", "format") | select($new[.] != null and $new[.] != $old[.]) | "has another \(.)"),
  (("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
   | select($new[.] != null and ($old[.] == null or $new[.] > $old[.])) | "has a higher \(.)"),
  (("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
   | select($new[.] != null and ($old[.] == null or $new[.] < $old[.])) | "has a lower \(.)");

# A reply: all that a caller could count on must still hold.
def reply_breaks($old; $new):
  (($new | allowed_types) - ($old | allowed_types) | .[] | "may now have the type \(.)"),
  (($old.required // []) - ($new.required // []) | .[] | "may now lack \(.)"),
  (("const", "format") | select($old[.] != null and $new[.] != $old[.]) | "has another \(.)");

# $direction is "request" or "reply". $documents.old and $documents.new are where references point.
def schema_breaks($documents; $direction; $where; $old; $new):
  ($old | resolve($documents.old)) as $old | ($new | resolve($documents.new)) as $new
  | if ($old | type) != "object" then empty
    elif ($new | type) != "object" then "\($where) is gone"
    else
      ((if $direction == "request" then request_breaks($old; $new) else reply_breaks($old; $new) end),
       (select($new.enum) | ($old.enum // []) - $new.enum | .[] | "lost the value \(.)")
       | "\($where) \(.)"),
      ($old.properties // {} | keys[]
       | schema_breaks($documents; $direction; "\($where).\(.)"; $old.properties[.]; $new.properties[.])),
      (("items", "additionalProperties") | schema_breaks($documents; $direction; "\($where)[]"; $old[.]; $new[.]))
    end;

# Says where the input, a real reply, lacks a field that the schema requires or has a type that it does not allow.
def value_breaks($document; $where; $schema):
  ($schema | resolve($document)) as $schema | . as $value
  | (if type == "number" and . == floor then "integer" else type end) as $type
  | if $schema | allowed_types | any(. == $type) | not then "\($where) has the type \($type)"
    elif $type == "object" then
      (($schema.required // []) - keys | .[] | "\($where) lacks \(.)"),
      (keys[] as $name | select($schema.properties[$name])
       | $value[$name] | value_breaks($document; "\($where).\($name)"; $schema.properties[$name]))
    elif $type == "array" and $schema.items then .[] | value_breaks($document; "\($where)[]"; $schema.items)
    else empty end;
