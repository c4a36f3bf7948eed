studies: []
