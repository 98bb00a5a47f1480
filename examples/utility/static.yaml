# These reach company.py. A real file of this kind stays out of version control.
utility:
  apiUrl: http://127.0.0.1:8100
  apiKey: demo-utility-key
