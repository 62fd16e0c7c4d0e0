$schema: https://json-schema.org/draft/2020-12/schema
title: "Dataset of kind `human_it`"
type: object
additionalProperties: false
required: [name, kind]
properties:
  name:
    description: The dataset's folder under results/.
    type: string
  kind:
    description: >-
      `human_it`: fMRI dissimilarity matrices of four people's inferior temporal cortex for 92
      images, from Kriegeskorte et al. (2008). It needs `bases: [rsa]`.
    const: human_it
  source:
    description: >-
      A folder that holds 92_brainRDMs.mat and Kriegeskorte_Neuron2008_supplementalData.mat, itself
      or in 92imageData/; or a base URL with that subfolder. Checksums are verified either way.
    type: string
    minLength: 1
    default: https://raw.githubusercontent.com/rsagroup/rsatoolbox/f1f83cad/demos
