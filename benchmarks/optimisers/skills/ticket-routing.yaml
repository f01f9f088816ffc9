description: Routes a customer's message to a support queue. Use when a ticket needs a queue.
body: |
  # Ticket routing

  Route the customer's message to one of our queues: billing, shipping, account or bug.
  Reply with the name of the queue only.
train:
  When is my next payment due?: billing
  I got someone else's package.: shipping
  Remove my phone number from your records.: account
  What does the premium plan cost?: billing
  I think I have been hacked.: account
  I overpaid by ten dollars.: billing
  Has my order left the warehouse?: shipping
  Where is my order?: shipping
  I cannot remember which email I signed up with.: account
  Please delete my account.: account
  Videos play with no sound.: bug
  I was charged twice this month.: billing
  Uploads stop at 99 percent.: bug
  The app drains my battery since Monday.: bug
  The package was soaked in the rain.: shipping
  The app crashes when I open it.: bug
held_out:
  Can you deliver on Saturday?: shipping
  The tracking number shows nothing.: shipping
  Export gives me an empty file.: bug
  Please send me last month's invoice.: billing
  My package is stuck in customs.: shipping
  My coupon did not lower the total.: billing
  Make my profile private, please.: account
  The spinner never goes away.: bug
  Every notification appears twice.: bug
  I still have not got my money back.: billing
  How do I change my username?: account
  I never got the verification email.: account
  Can I collect it from the depot?: shipping
  Can I split the cost into instalments?: billing
  The menu covers the text on my tablet.: bug
  I forgot my password.: account
sealed:
  The calendar skips a day.: bug
  How can I change my profile photo?: account
  You billed me in the wrong currency.: billing
  How long does delivery take?: shipping
  Sorting by date gives the wrong order.: bug
  Can I sign in with Google?: account
  The screen goes blank after the update.: bug
  The site is broken in Firefox.: bug
  Can it get here by Friday?: shipping
  Why was I suspended?: account
  Printing cuts off the last column.: bug
  The help link leads to a 404.: bug
  Why did my bill go up?: billing
  Can you leave it with my neighbour?: shipping
  Can I pay by bank transfer?: billing
  I want to update my email address.: account
  Do you accept PayPal?: billing
  The parcel was sent back to you.: shipping
  How do I register?: account
  The courier left it at the wrong house.: shipping
  Can I be billed yearly instead?: billing
  How do I add a colleague as a user?: account
  Which carrier do you use?: shipping
  Someone else logged in as me.: account
  The page reloads itself in a loop.: bug
  Can I merge my two accounts?: account
  I cancelled but you keep charging me.: billing
  The back button closes the whole app.: bug
  Nothing happens when I press Save.: bug
  Only half of my order came.: shipping
  Dark mode makes the buttons invisible.: bug
  You took more money than the listed price.: billing
  I want a refund for my subscription.: billing
  Images do not load on the site.: bug
  Why is there a late fee?: billing
  The chart flickers all the time.: bug
  How do I sign out everywhere?: account
  Please reactivate my old profile.: account
  I am locked out of my profile.: account
  My parcel has not arrived.: shipping
  My payment is stuck on pending.: billing
  I need to change my credit card.: billing
  Do you send orders to Norway?: shipping
  The box came crushed.: shipping
  How do I turn on two-step login?: account
  It says delivered but I have nothing.: shipping
  Accented letters show as question marks.: bug
  There is a fee I do not recognise.: billing
  My card was declined at checkout.: billing
  The receipt shows the wrong tax.: billing
  I missed the delivery today.: shipping
  The search page shows error 500.: bug
  Transfer ownership to my partner.: account
  I need to reset my security question.: account
  The driver never rang the bell.: shipping
  My order is a week late.: shipping
  My name is misspelled in my profile.: account
  Is overnight delivery possible?: shipping
  Please send it to my office instead.: shipping
  My notes vanish when I rotate the phone.: bug
  I lost the phone with my login codes.: account
  The app freezes when I scroll.: bug
  I was promised a discount and paid in full.: billing
  The invoice lacks our VAT number.: billing
