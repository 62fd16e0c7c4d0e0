$schema: https://json-schema.org/draft/2020-12/schema
title: figures
type: object
additionalProperties: false
properties: {}
