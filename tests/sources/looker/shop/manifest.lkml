project_name: "shop"
constant: SCHEMA { value: "public" }
constant: SHOW_NOTES { value: "no" }
constant: api_token { value: "PRIVATE-constant" }
