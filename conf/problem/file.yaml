path: ???  # a YAML file with the keys of problem=lq2
discount: null  # the file's
temperature: null  # the file's
