"""The pages. They only render: their forms call the API."""
