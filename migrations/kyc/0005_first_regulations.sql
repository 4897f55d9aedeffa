-- The regulations that a new installation starts with. They are illustrations, and no compliance advice.

select kyc.publish('[
    {"kyc_type": "Identity", "id": "address", "question": "What is the customer''s address?"},
    {"kyc_type": "Identity", "id": "birth-date", "question": "What is their date of birth?", "kind": "person"},
    {"kyc_type": "Identity", "id": "registration", "question": "Where is it registered, and under what number?", "kind": "organisation"},
    {"kyc_type": "Ownership", "id": "owners", "question": "Who owns or controls a quarter of it or more?", "kind": "organisation"},
    {"kyc_type": "Money", "id": "purpose", "question": "What will the account be used for?"},
    {"kyc_type": "Money", "id": "source-of-funds", "question": "Where does the money come from?", "least_risk": "medium"},
    {"kyc_type": "Enhanced checks", "id": "source-of-wealth", "question": "How was the customer''s wealth built up?", "least_risk": "high"},
    {"kyc_type": "Enhanced checks", "id": "public-office", "question": "Do they hold public office, or does anyone close to them?", "least_risk": "high"}
]', '{}', 'The first regulations.');

insert into kyc.watchdog select version, hash from kyc.latest_stack;
