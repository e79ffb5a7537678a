"""Reading English requests and answers for what they ask and claim. Rules only: no model is called."""
