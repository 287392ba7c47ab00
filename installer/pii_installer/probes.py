"""The texts that an export or tuning runs a model on. Every person and value in them is made up."""

# The rewrites are fitted to this one, so the gate does not use it.
SAMPLE = (
    "Dear Ms Okonkwo, your parcel (ref 88-2031) left Leeds on 4 May 2024. 收件人：孙雅琴，电话13655508127，"
    "地址是成都市武侯区科华北路62号。 Reply to t.brandt@fernmail.net or ring +44 20 7946 0813.\n"
    'def connect(host="10.4.0.12", password="plum-Anvil-73"):\n    return Pool(host, retries=3)\n'
    '{"customer": "Luis Ferreira", "iban": "PT50 0002 0123 1234 5678 9015 4", "active": true}\n'
    "The committee met twice, and agreed that nothing should change before the spring. "
    "这个问题已经修复，请重新运行测试。 See https://intranet.fernmail.net/people/tbrandt for the rota."
)

PROBES = (
    "My name is Hannah Lindqvist and I work at Siemens in Munich.",
    "Please email the contract to marcus.oyelaran@brightmail.com by Friday.",
    "You can reach Priya Raman on (415) 555-0142 after six.",
    "I live at 27 Orchard Lane, Bristol BS8 2QT.",
    "Tomasz Wieczorek was born on 14 March 1986 in Warsaw.",
    "Charge it to my card, 4539 1488 0343 6467, which expires next year.",
    "The refund goes to account DE89 3704 0044 0532 0130 00.",
    "My password is Tr4il-mix!Lantern, please do not share it.",
    "The login came from 84.201.17.93 just before midnight.",
    "Her profile is at https://social.brightmail.com/u/elena-marquez-88.",
    "Dr Samuel Adeyemi will see Grace Whitfield on Tuesday.",
    "Passport number 533401872 belongs to Olivia Chen of Toronto.",
    "hi its dave, text me on 07700 900461 when u land",
    "Thanks,\nRobert Castellano\nHead of Sales, Acme Corporation\n+1 212 555 0187",
    "Send the keys to Fatima Hassan, 1180 Pine Street, Seattle, WA 98101.",
    "Date of birth: 1979-11-02. Social security number: 512-44-9087.",
    'DB_USER=reports\nDB_PASSWORD="kestrel-49-Quartz"\nDB_PORT=5432',
    '{"name": "Yuki Tanaka", "email": "yuki.tanaka@postbox.jp", "plan": "free"}',
    "id,name,phone\n1,Ahmed Karim,+971 50 555 0193\n2,Julia Novak,+420 601 555 014",
    "WARN auth: 3 failed attempts for kwright@northfield.org from 91.64.12.208",
    "我叫林晓峰，手机号是13822204716。",
    "请把发票寄到杭州市西湖区文三路258号，收件人周慧敏。",
    "我的邮箱是chenjiayi1992@163.com，有事请联系。",
    "王建国的生日是1975年8月21日。",
    "转账到这张卡：6222 0210 0111 6245 702，户名赵丽。",
    "后台密码改成了Hu4ngshan#2291，别告诉别人。",
    "Ich heiße Katrin Vogel und wohne in der Lindenstraße 14 in Köln.",
    "Llama a Mateo Ibáñez al 612 55 50 38.",
    "Sort the list in place, then return its first three items.",
    "for index in range(len(rows)):\n    total += rows[index].price * 1.2",
    "Version 2.14.1 fixes a crash when the cache is empty.",
    "The train was late again, so the meeting started without us.",
    "今天的会议改到下午，请大家提前准备材料。",
    "ok",
)
