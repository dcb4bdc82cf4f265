name: none
path: null
