$schema: https://json-schema.org/draft/2020-12/schema
title: figures
type: object
additionalProperties: false
properties:
  font:
    description: >-
      The name of an installed font, without `<` or `>`. DejaVu Sans stands in for what it lacks.
    type: string
    pattern: ^[^<>]+$
    default: DejaVu Sans
  font_size:
    description: The size of labels, in points. Panels grow with it.
    type: number
    minimum: 5
    maximum: 20
    default: 8
  dpi:
    description: Dots per inch of PNG files, and of dense points inside PDF files.
    type: integer
    minimum: 50
    maximum: 600
    default: 200
  rows:
    description: >-
      Pairs of region and population in a figure, at most. A figure says how many it leaves out.
    type: integer
    minimum: 1
    maximum: 40
    default: 8
  points:
    description: >-
      Dimensions drawn in one panel, at most; beyond that, a random sample. Lines use them all.
    type: integer
    minimum: 10
    maximum: 1000000
    default: 3000
  colour_by:
    description: What colours the points of the similarity figure.
    enum: [verdict, layer]
    default: verdict
