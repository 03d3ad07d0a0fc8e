"""Everyday headings. A group about football and tennis is "Sports", though no row has that word."""

_SUBJECTS = """
    sports, business, politics, world news, science, technology, health, education, entertainment,
    travel, food and drink, music, films, television, books, art, games, religion, history, law,
    crime, war and conflict, the environment, weather, nature, animals, plants, farming, energy,
    transport, cars, housing, buildings, places, people, companies, finance, the economy, banking,
    insurance, taxes, jobs, family, relationships, shopping, fashion, culture, media, medicine,
    software, computers, phones, the internet, security, privacy, mathematics, language, government,
    prices, billing, payments, refunds, delivery, packaging, product quality, customer service,
    staff, waiting times, cleanliness, location, account access, ease of use, performance, bugs,
    feature requests, documentation, cancellations, bookings, advertising, pay and benefits,
    management, workload, training, communication, safety, praise, complaints, thanks, greetings,
    small talk, offers and prizes, space, geography
"""
SUBJECTS = [name.strip().removeprefix("the ") for name in _SUBJECTS.split(",")]
