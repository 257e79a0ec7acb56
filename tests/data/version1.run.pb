
òª
îª
/device:CPU:0,
Add/ReadVariableOpÜ¨ (PhöxÀ†€À†2
adam/Sub_35/ReadVariableOpÆ© (PhèÍ”x€7
cnn/norm1/Cast_1/ReadVariableOpö© (PhÀÈ—x–!€–!)
cnn/norm1/mul_2ı© (Phğş—xó¹€ó¹7
cnn/norm2/Cast_1/ReadVariableOp¾ª (Phåô›x€'
cnn/norm2/mul_2Ãª (PhÃ›œx€,
Add_1/ReadVariableOpìª (Ph’àxÊ€Ê1
adam/Sub_6/ReadVariableOp›« (PhúÏ¡xò€ò2
adam/Sub_22/ReadVariableOp° (Ph†ğÇx¬€¬7
cnn/norm1/Cast_3/ReadVariableOp“° (Ph‘•Èx‘€‘1
adam/Sub_7/ReadVariableOp—° (Ph¨¶ÈxÃ€Ã<
$cnn/conv2/convolution/ReadVariableOpœ° (PhİÈx¤€¤2
adam/Sub_10/ReadVariableOp¢° (Ph–Éx„€„7
cnn/norm2/Cast_2/ReadVariableOp§° (Phİ³Éx–€–I
1compile_loss/sparse_categorical_crossentropy/Cast¬° (Ph—ÜÉxœ€œK
3compile_loss/sparse_categorical_crossentropy/Cast_1°° (Ph¥ùÉxÃ€Ã3
adam/Cast_24/ReadVariableOp´° (Ph«œÊxÓ€Ó3
adam/Cast_60/ReadVariableOp¹° (Phô½Êxş€ş0
adam/Cast/ReadVariableOp»° (PhÔÊx»€»3
adam/Cast_42/ReadVariableOp¾° (PhŞêÊx€3
adam/Cast_48/ReadVariableOpÁ° (Ph¢Ëxã€ã/
adam/Cast_66/ReadVariableOpÄ°Ph¼–Ëx×€×3
adam/Cast_54/ReadVariableOpÇ° (Ph®Ëx¿€¿3
adam/Cast_12/ReadVariableOpÊ° (Ph•ÄËxÑ€Ñ2
adam/Cast_6/ReadVariableOpÍ° (PhÏÚËx“€“3
adam/Cast_30/ReadVariableOpÏ° (PhíËx½€½3
adam/Cast_18/ReadVariableOpÑ° (PhìşËx—€—3
adam/Cast_36/ReadVariableOpÔ° (PhÒ’Ìx½€½9
!cnn/logits/BiasAdd/ReadVariableOp×° (Phø¨Ìxê€ê2
adam/Sub_27/ReadVariableOpÜ° (PhöĞÌxú
€ú
2
adam/Sub_38/ReadVariableOpà° (Ph¦ğÌx—€—2
adam/Sub_23/ReadVariableOpä° (PhœÍxş€ş2
adam/Sub_46/ReadVariableOpè° (PhÂ¯Íx·€·2
adam/Sub_11/ReadVariableOpì° (Ph„ÎÍxğ
€ğ
2
adam/Sub_26/ReadVariableOpï° (Ph£êÍx÷€÷2
adam/Sub_42/ReadVariableOpô° (PhşÎx‚€‚6
cnn/hidden/Cast/ReadVariableOpù° (Ph¤¸ÎxŸ€Ÿ2
adam/Sub_14/ReadVariableOpş° (PhŒÛÎxÈ
€È
2
adam/Sub_30/ReadVariableOp‚± (PhıüÎx’€’2
adam/Sub_39/ReadVariableOp†± (Ph»ÏxÄ€Ä7
cnn/norm1/Cast_2/ReadVariableOp‰± (Phç²Ïx¨€¨1
adam/Add_4/ReadVariableOp± (Ph–ÖÏx¡€¡"

adam/Add_4‘± (Ph‚íÏxê€ê$
adam/Cast_14–± (Ph½šĞxİ€İ"

adam/Pow_4œ± (PhÛÃĞx¯1€¯1"

adam/sub_9¤± (PhÑƒÑxŒ€Œ"

adam/Pow_5©± (PhôªÑxâ€â

adam/sub_8«±Ph×¸Ñx„€„#
adam/Sqrt_4­± (PhªÈÑxè€è"

adam/mul_8¯± (PhÂÜÑxâ€â&
adam/truediv_4±± (Ph‚èÑx€,
Add_2/ReadVariableOpµ± (Ph•ŒÒxÀ€À
Add_2¸±PhÈŸÒxá€á.
adam/Add_10/ReadVariableOpº±PhÍ¯Òx›€›#
adam/Add_10»± (Ph¥¸Òxï€ï$
adam/Cast_32¼± (PhÅÂÒxÇ€Ç#
adam/Pow_10¾± (PhÚĞÒx÷€÷
adam/sub_21À±PhôÜÒxı€ı
adam/Pow_11Á±PhÿêÒx˜€˜
adam/sub_20Â±PhÈñÒxæ€æ 
adam/Sqrt_10Ä±PhêüÒxæ€æ
adam/mul_20Å±Phµ„Óxû€û'
adam/truediv_10Æ± (PhïŒÓx™€™2
adam/Add_18/ReadVariableOpÈ± (Ph· Óx€#
adam/Add_18Ê± (Ph‘ªÓxº€º$
adam/Cast_56Ë± (Ph†³Óxš€š
adam/Pow_18Í±PhÂÓxá€á
adam/sub_37Î±PhÌÓxğ€ğ
adam/Pow_19Ğ±PhèÛÓxğ€ğ
adam/sub_36Ñ±Ph‹ãÓxÉ€É 
adam/Sqrt_18Ò±Ph§ëÓxÜ€Ü
adam/mul_36Ó±PhÿóÓxÜ€Ü#
adam/truediv_18Ô±PhĞùÓxğ€ğ.
adam/Add_14/ReadVariableOpÖ±Ph‹Ôxß€ß
adam/Add_14×±PhÃ“ÔxÂ€Â 
adam/Cast_44Ø±PhúšÔxÃ€Ã
adam/Pow_14Ù±Ph¸¥Ôx¹€¹
adam/sub_29Ú±PhÊ­Ôxæ€æ
adam/Pow_15Ü±Ph‰½Ôxğ€ğ
adam/sub_28İ±Ph¾ÃÔxú€ú 
adam/Sqrt_14Ş±PhßÉÔx¯€¯
adam/mul_28ß±PhŠĞÔxû€û#
adam/truediv_14à±PhûÖÔxİ€İ.
adam/Add_12/ReadVariableOpá±Ph˜äÔx›€›
adam/Add_12â±Ph ìÔxŞ€Ş 
adam/Cast_38ã±PhÃóÔx¶€¶#
adam/Pow_12ä± (PhëüÔxí€í
adam/sub_25æ±Phí†Õx¤€¤
adam/Pow_13è±Phù•Õx­€­
adam/sub_24é±Ph§Õx¸€¸ 
adam/Sqrt_12ê±Ph¤¥Õxñ€ñ
adam/mul_24ê±Ph«Õxı€ı#
adam/truediv_12ë±PhÍ³Õxó€ó1
adam/Add_6/ReadVariableOpí± (PhˆÁÕxş€ş

adam/Add_6î±Ph¹ÊÕxË€Ë 
adam/Cast_20ğ±Ph±ÔÕx‡€‡

adam/Pow_6ò±PhĞâÕx¯€¯
adam/sub_13ó±Ph°ïÕxñ€ñ"

adam/Pow_7õ± (PhÅıÕx“€“
adam/sub_12ö±Ph³‡ÖxÃ€Ã
adam/Sqrt_6÷±Ph»ÖxŞ€Ş
adam/mul_12ù±Phî™Öx¥€¥"
adam/truediv_6ú±Phº¡Öx¢€¢.
adam/Add_16/ReadVariableOpü±Ph«±Öxá€á
adam/Add_16ı±Phå¹ÖxŞ€Ş 
adam/Cast_50ş±PhàÀÖx¯€¯#
adam/Pow_16€² (Ph¿ÑÖxõ€õ
adam/sub_33²Ph¢ßÖxÔ€Ô
adam/Pow_17ƒ²PhÊíÖx‡€‡
adam/sub_32…²Phš÷ÖxÕ€Õ 
adam/Sqrt_16†²PhÄ×x…€…
adam/mul_32‡²PhˆŠ×x®€®#
adam/truediv_16ˆ²Ph£’×x×€×+
adam/Add/ReadVariableOpŠ²Ph£×xš€š
adam/Add‹²Phä«×xÕ€Õ
adam/Cast_2²Ph»×xÕ€Õ
adam/Pow²PhğÇ×xü€ü

adam/sub_1²PhÍÎ×xÜ€Ü

adam/Pow_1‘²Ph©Ù×xŞ€Ş
adam/sub’²Phœá×x›€›
	adam/Sqrt“²Ph°ê×xÍ€Í
adam/mul”²Ph¸ò×x¤€¤$
adam/truediv•² (Phİú×x÷€÷1
adam/Add_8/ReadVariableOp˜² (PhÁØx€"

adam/Add_8™² (Phé–ØxÛ€Û 
adam/Cast_26š²Ph³¢ØxÂ€Â"

adam/Pow_8œ² (Ph²«Øxõ€õ
adam/sub_17²PhëÀØxÊ€Ê

adam/Pow_9 ²PhÀÑØx„€„#
adam/sub_16¢² (Ph¡ÚØx³€³
adam/Sqrt_8£²PhçãØxû€û
adam/mul_16¤²PhÂéØx›€›"
adam/truediv_8¥²PhÌòØxÀ€À1
adam/Add_2/ReadVariableOp§² (Phì…Ùx«€«"

adam/Add_2©² (Phô’ÙxÑ€Ñ#
adam/Cast_8ª² (PhîÙx¤€¤"

adam/Pow_2¬² (Ph§¯Ùx¶€¶

adam/sub_5®²Ph½¹Ùx¯€¯

adam/Pow_3°²PhËÍÙxÁ€Á

adam/sub_4²²Ph÷ØÙxÁ€Á
adam/Sqrt_2³²PhÇâÙxÁ€Á"

adam/mul_4´² (PhƒìÙx“€“"
adam/truediv_2µ²PhÓõÙxŞ€Ş2
adam/Add_20/ReadVariableOp¸² (PhÍ‰Úx‹€‹#
adam/Add_20¹² (PhÑ”ÚxÙ€Ù$
adam/Cast_62»² (PhÚÚx“€“#
adam/Pow_20¼² (PhŸ«Úx½€½
adam/sub_41¾²Phõ·Úxñ€ñ
adam/Pow_21Á²Ph¡ÌÚx­€­
adam/sub_40Â²Ph²ØÚxÔ€Ô 
adam/Sqrt_20Ã²PhëàÚxÁ€Á
adam/mul_40Ä²PhûçÚx®€®#
adam/truediv_20Å²Ph‚ğÚx‡€‡.
adam/Add_22/ReadVariableOpÈ²Phê„Ûxá€á*
AssignVariableOp_2É² (PhŒÛxò€ò#
adam/Add_22Î² (Phº·Ûx¥€¥$
adam/Cast_68Ğ² (PhìÅÛxÙ€Ù#
adam/Pow_22Ò² (Phº×Ûx…€…
adam/sub_45Ô²PhˆåÛxÕ€Õ
adam/Pow_23Ö²PhöÛxú€ú
adam/sub_44×²PhµşÛx€ 
adam/Sqrt_22Ø²Ph³†Üxú€ú
adam/mul_44Ù²PhÖÜx€#
adam/truediv_22Ú²PhÅ“Üx£€£2
adam/Sub_15/ReadVariableOpÜ² (Phê¤Üxá€á2
adam/Sub_43/ReadVariableOpà² (PhìÀÜxË€Ë/
cnn/norm1/moments/SubÃ³ q(qPh½Êâx˜ó€˜ó0
cnn/norm1/moments/Mean_2¶´ (PhÄÌéxĞ€Ğ2
cnn/norm1/moments/Square_1º´ (Ph÷èéx±€±2
cnn/norm1/moments/Square½´ O(OPh©„êxéë€éë0
cnn/norm1/moments/Mean_1µ (Phœùîx¥€¥+
cnn/norm1/moments/Sub_1’µPh×”ïxÃ€Ã2
cnn/norm1/moments/variance”µ (Phí§ïxÉ€É/
cnn/norm1/batchnorm/add›µ (PhëİïxÊ€Ê1
cnn/norm1/batchnorm/Rsqrtµ (Ph¼õïxŞ€Ş/
cnn/norm1/batchnorm/mul¡µ (Ph¸Šğx€3
cnn/norm1/batchnorm/mul_1¢µ a(aPhø•ğxò€ò'
cnn/norm1/mul_3†¶ (PhÒ£öx€'
cnn/norm1/add_1ˆ¶ (Ph™²öxõ€õ4
cnn/norm1/AssignVariableOp_1Š¶ (PhğÃöxè&€è&D
,gradient_tape/cnn/norm1/moments/GreaterEqual’¶ (Phø‚÷xÖ€Ö'
cnn/norm1/mul_1¼» (PhŠÎ x§	€§	!
cnn/norm1/add¾»Phõß xè€è2
cnn/norm1/AssignVariableOp¿» (PhÛê xò€òD
,gradient_tape/cnn/norm2/moments/GreaterEqualÄ» (PhËŒ¡xÎ€Î#
cnn/norm2/mul_3Æ»Phƒ¢¡xÍ€Í'
cnn/norm2/add_1Ç» (Ph½ª¡xï€ï4
cnn/norm2/AssignVariableOp_1É» (Ph‘¶¡xÍ€ÍH
0compile_loss/sparse_categorical_crossentropy/Sumô¼ (PhÉî«xÄ1€Ä1O
7compile_loss/sparse_categorical_crossentropy/div_no_nanü¼ (PhÈ©¬xğ€ğ
mulÿ¼PhëÂ¬x‡€‡
Add€½ (Ph…Ï¬xÏ€Ï(
AssignVariableOp‚½ (PhğÛ¬x÷€÷1
div_no_nan/ReadVariableOp†½ (PhÁø¬x€	€€	

div_no_nanˆ½Ph¦‡­x¹€¹D
,gradient_tape/cnn/logits/BiasAdd/BiasAddGrad´½ (Ph¶à¯x¿=€¿="
adam/Square_11½½Phé¥°xÍ€Í#
adam/Sub_47¾½ (Phğ­°xÀ€À
adam/Mul_46¿½Ph¹°x†€†3
adam/AssignAddVariableOp_23À½ (Ph®Á°x‘#€‘#/
adam/Cast_71/ReadVariableOpÅ½Phòé°xè€è$
adam/Sqrt_23Æ½ (Phãğ°xû€û#
adam/Add_23È½ (Ph–ÿ°xß€ß#
adam/Sub_46Ë½ (Phù‘±xæ€æ#
adam/Mul_45Ì½ (Ph›±x°€°3
adam/AssignAddVariableOp_22Í½ (PhÍ¦±xş€ş.
adam/Mul_47/ReadVariableOpÏ½Ph†³±xü€ü#
adam/Mul_47Ğ½ (Phí¹±xŸ€Ÿ'
adam/truediv_23Ñ½ (PhÉÄ±x«€«3
adam/AssignSubVariableOp_11Ò½ (Ph›Ï±x—€—D
,gradient_tape/cnn/hidden/BiasAdd/BiasAddGrad½¿ (Phıõ¿xÈ
€È
%
adam/Square_9À¿ (Ph±ÀxÙ€Ù#
adam/Sub_39Á¿ (Ph¤šÀxä	€ä	
adam/Mul_38Ä¿Ph««ÀxÀ€À3
adam/AssignAddVariableOp_19Ä¿ (PhÎ²Àxà€à3
adam/Cast_59/ReadVariableOpÆ¿ (Ph“ÀÀx€$
adam/Sqrt_19Ç¿ (Ph§ÉÀxí€í
adam/Add_19É¿PhŸÓÀx˜€˜#
adam/Sub_38Ê¿ (PhéŞÀx­€­
adam/Mul_37Ì¿PhãéÀxÔ€Ô3
adam/AssignAddVariableOp_18Ì¿ (PhÊğÀx”	€”	.
adam/Mul_39/ReadVariableOpÎ¿PhÍÿÀxŞ€Ş#
adam/Mul_39Ï¿ (Ph„‡Áxã€ã#
adam/truediv_19Ñ¿Phà‘Áx­€­2
adam/AssignSubVariableOp_9Ò¿ (Ph°›Áx—€—E
+gradient_tape/cnn/norm2/batchnorm/mul_1/MulİÀ (PhÿÙÉx˜”€˜”#
adam/Sub_30Àæ (Ph…åğxô~€ô~#
adam/Mul_29Ôæ (Phø‡òx‹%€‹%3
adam/AssignAddVariableOp_14Ûæ (Ph§¹òxÅv€Åv2
adam/Mul_31/ReadVariableOpíæ (Ph‡Êóxê€ê#
adam/Mul_31ñæ (PhÈèóxç
€ç
%
adam/Square_7÷æ (Ph¥“ôx½€½#
adam/Sub_31øæ (Phãôx©€©#
adam/Mul_30úæ (Ph¯ªôxş€ş3
adam/AssignAddVariableOp_15üæ (Ph¿ôxŒ
€Œ
/
adam/Cast_47/ReadVariableOpÿæPhøĞôxË€Ë$
adam/Sqrt_15€ç (PhÙôx¨	€¨	#
adam/Add_15‚ç (Ph ìôx™€™'
adam/truediv_15…ç (PhÔ„õxÙ€Ù2
adam/AssignSubVariableOp_7ˆç (Phõœõxº€ºC
+gradient_tape/cnn/norm2/batchnorm/mul/Mul_1ç (Ph÷Æõx«€«%
adam/Square_6”ç (PhŞöõx€#
adam/Sub_27•ç (Ph€öx±	€±	
adam/Mul_26—çPh©öxú€ú3
adam/AssignAddVariableOp_13˜ç (Ph¨™öxÄ€Ä/
adam/Cast_41/ReadVariableOpšçPhå§öx×€× 
adam/Sqrt_13›çPh÷¯öxê€ê
adam/Add_13çPh¾öxÁ€Á#
adam/Sub_26 ç (PhÜÕöxû€û
adam/Mul_25¡çPh¤àöx˜€˜3
adam/AssignAddVariableOp_12£ç (Phœêöx	€	2
adam/Mul_27/ReadVariableOp¤ç (Phô÷öx©€©#
adam/Mul_27¦ç (PhØ÷xÇ€Ç#
adam/truediv_13§çPh¢÷x…€…2
adam/AssignSubVariableOp_6¨ç (PhÔ–÷x‡€‡S
7gradient_tape/cnn/conv2/convolution/Conv2DBackpropInput®ç †(†PhØÁ÷xê€êI
-gradient_tape/cnn/pool1/MaxPool2d/MaxPoolGrad¶ê À(ÀPh”ºxÈ¯€È¯C
+gradient_tape/cnn/norm1/batchnorm/add_1/Sumÿí (Ph´©«x¦h€¦h%
adam/Square_3’î (Ph›Â¬x»€»#
adam/Sub_15”î (PhôÏ¬x‰	€‰	
adam/Mul_14–îPhÄŞ¬xû€û2
adam/AssignAddVariableOp_7˜î (Ph³í¬xä	€ä	/
adam/Cast_23/ReadVariableOpšîPhÇÿ¬xÂ€Â
adam/Sqrt_7œîPh±Œ­x‘€‘"

adam/Add_7î (Ph‹–­x±€±#
adam/Sub_14Ÿî (PhÄ§­x’€’
adam/Mul_13¡îPh˜³­xÉ€É2
adam/AssignAddVariableOp_6¡î (Phû·­xò€ò2
adam/Mul_15/ReadVariableOp£î (PhÆÃ­xâ€â
adam/Mul_15¤îPh„Î­xè€è"
adam/truediv_7¥îPhàØ­xÔ€Ô2
adam/AssignSubVariableOp_3§î (Phğä­xÈ€ÈA
)gradient_tape/cnn/norm1/batchnorm/sub/Neg«î (Ph¼ƒ®xÃ€ÃA
-gradient_tape/cnn/norm1/batchnorm/mul_2/Mul_1­îPh‚’®x‘€‘?
+gradient_tape/cnn/norm1/batchnorm/mul_2/Mul¯îPhİ ®xó€ó>
$gradient_tape/cnn/norm1/moments/Tile²î f(fPhŠº®xÏš€Ïš?
'gradient_tape/cnn/norm1/moments/truediv™ï (PhÃÜ´x¤€¤I
-gradient_tape/cnn/norm1/batchnorm/mul_1/Mul_1ï ©(©PhÁ€µx¾¤
€¾¤
C
+gradient_tape/cnn/norm1/batchnorm/mul_1/SumÇğ (Ph‰®¿x¶€¶
AddN_3Ëğ (Ph¶Ğ¿xª€ªC
+gradient_tape/cnn/norm1/batchnorm/mul/Mul_1Ğğ (Ph£õ¿xÙ€Ù%
adam/Square_2Òğ (PhùÀxÑ€Ñ#
adam/Sub_11Óğ (Ph›ÀxÓ€Ó
adam/Mul_10ÕğPh¡™Àx¹€¹2
adam/AssignAddVariableOp_5Öğ (Ph•¡Àx€/
adam/Cast_17/ReadVariableOpØğPh¼³Àx›€›
adam/Sqrt_5ÚğPhÅÀÀx‘€‘"

adam/Add_5Ûğ (PhãÉÀx½€½#
adam/Sub_10İğ (PhºÛÀx€

adam/Mul_9ŞğPhÆåÀxğ€ğ2
adam/AssignAddVariableOp_4ßğ (PhİëÀx«€«.
adam/Mul_11/ReadVariableOpáğPhÿöÀxÁ€Á#
adam/Mul_11âğ (PhñıÀxŸ€Ÿ"
adam/truediv_5ãğPhïŠÁx¢€¢2
adam/AssignSubVariableOp_2äğ (Ph…•Áxì€ì=
)gradient_tape/cnn/norm1/batchnorm/mul/MulêğPh‘¿Áxğ€ğC
+gradient_tape/cnn/norm1/batchnorm/RsqrtGradëğ (PhíÉÁxÌ€ÌB
(gradient_tape/cnn/norm1/moments/SelectV2îğ (Ph©áÁx£Ô€£Ô;
#gradient_tape/cnn/norm1/moments/Neg‹ñ (PhÂÃx‹€‹;
#gradient_tape/cnn/norm1/moments/MulŒñ (Ph°ÍÃx•€•9
%gradient_tape/cnn/norm1/moments/Mul_1ñPh¦ÖÃx¬€¬@
&gradient_tape/cnn/norm1/moments/Tile_2ñ Z(ZPhêŞÃx„Á€„ÁA
)gradient_tape/cnn/norm1/moments/truediv_2êñ (PhÕ¦Éx½€½@
&gradient_tape/cnn/norm1/moments/Tile_1íñ X(XPh®ÂÉxÎ¬€Î¬A
)gradient_tape/cnn/norm1/moments/truediv_1Æò (Ph”úÎxí€í=
%gradient_tape/cnn/norm1/moments/Mul_2Éò 
(
PhğÏxÑN€ÑN=
%gradient_tape/cnn/norm1/moments/Mul_3Ôò (Ph†áÏx¤€¤E
+gradient_tape/cnn/norm1/batchnorm/mul_1/MulÙò &(&Ph¡‰ĞxÔ¦€Ô¦@
(ArithmeticOptimizer/AddOpsRewrite_AddN_5ÿò (Phñ¶ÒxÀ}€À}8
 gradient_tape/cnn/conv1/ReluGrad‘ó 	(	PhÛÃÓx°H€°HT
8gradient_tape/cnn/conv1/convolution/Conv2DBackpropFilteró í(íPhµŸÔx×ˆ€×ˆ!
adam/Square_1 øPhÊºûxİ€İ"

adam/Sub_7 ø (Phß¿ûx©€©

adam/Mul_6¡øPh¹ÉûxÈ€È2
adam/AssignAddVariableOp_3¢ø (PhÑûxë€ë/
adam/Cast_11/ReadVariableOp¤øPhïİûx¯€¯
adam/Sqrt_3¥øPh°åûx›€›

adam/Add_3¦øPh„ìûx€"
adam/truediv_3§øPhóñûx¶€¶2
adam/AssignSubVariableOp_1§ø (PhŠøûx€5
cnn/norm2/Cast/ReadVariableOp°¬ (Ph¾×ªxÜ€Ü%
cnn/norm2/mul³¬ (Ph¹ğªxŞ€Ş5
cnn/norm1/Cast/ReadVariableOp¸¬ (Ph÷š«xù€ù%
cnn/norm1/mul»¬ (PhÒ²«xï€ï
Add_1¿¬ (Ph¥Ğ«x¦€¦*
AssignVariableOp_1Å¬ (Phæû«xÖU€ÖU-
Cast_2/ReadVariableOpÑ¬ (Phİ¬x€2
adam/Sub_34/ReadVariableOpÓ¬ (Phşï¬x„€„2
adam/Sub_19/ReadVariableOp×¬ (PhÕŠ­x×€×1
adam/Sub_3/ReadVariableOpÚ¬ (Ph« ­xş€ş6
cnn/logits/Cast/ReadVariableOpŞ¬ (Ph‹¿­xâ€â8
 cnn/conv2/Reshape/ReadVariableOpá¬ (PhòÜ­x»€»8
 cnn/conv1/Reshape/ReadVariableOp÷¬ (Ph¼ƒ¯xó€ó2
adam/Sub_47/ReadVariableOpş¬ (Ph•¿¯xğ
€ğ
2
adam/Sub_31/ReadVariableOp‚­ (Ph§Ş¯xä	€ä	2
adam/Sub_18/ReadVariableOp…­ (Ph²õ¯xœ€œ1
adam/Sub_2/ReadVariableOp‰­ (Ph™“°x…€…9
!cnn/hidden/BiasAdd/ReadVariableOp­ (Phİ²°x”€”7
cnn/norm2/Cast_3/ReadVariableOp’­ (PhÊ×°xñ€ñ<
$cnn/conv1/convolution/ReadVariableOp–­ (PhÏù°xã€ã*
cnn/conv1/Reluœ­ ’(’Ph¥±x£€0€£€0.
cnn/norm1/moments/mean°³ (Phò°áxím€ím1
cnn/norm1/batchnorm/mul_2À¶ (Ph–çùxÿ€ÿ/
cnn/norm1/batchnorm/subÁ¶ (Ph¸òùxİ€İ3
cnn/norm1/batchnorm/add_1Ä¶ "("PhÅŠúx§€§-
cnn/pool1/MaxPool2dé¶ q(qPhÌ¤üxîñ€îñ*
cnn/conv2/ReluŞ· ÿ(ÿPh¾¸ƒxàÅ€àÅ.
cnn/norm2/moments/meanß¹ (Phè’“x£0€£0'
cnn/norm2/mul_1ê¹ (Ph˜ä“xÚ	€Ú	%
cnn/norm2/addì¹ (Ph“ô“x±€±2
cnn/norm2/AssignVariableOpí¹ (Phİÿ“xõ#€õ#/
cnn/norm2/moments/Subô¹ (Ph‰´”xı€ı0
cnn/norm2/moments/Mean_2‡º (PhòÍ•x­€­2
cnn/norm2/moments/Square_1‹º (Phíæ•x€0
cnn/norm2/moments/Squareº 	(	Phˆø•xüF€üF0
cnn/norm2/moments/Mean_1—º (Ph›Å–x¯€¯+
cnn/norm2/moments/Sub_1šºPhÚâ–x·€·2
cnn/norm2/moments/varianceœº (Phíï–xç€ç/
cnn/norm2/batchnorm/add º (Ph¯—xç€ç-
cnn/norm2/batchnorm/Rsqrt¢ºPh£›—xÃ€Ã/
cnn/norm2/batchnorm/mul£º (Phù§—xÅ€Å3
cnn/norm2/batchnorm/mul_1¥º (PhÌ·—xô€ô-
cnn/norm2/batchnorm/mul_2¹ºPhÔ˜x×€×/
cnn/norm2/batchnorm/sub»º (Ph†à˜x…€…1
cnn/norm2/batchnorm/add_1½º 
(
Phõî˜x•N€•N/
cnn/pool2/MaxPool2dÈº ¦(¦PhôÄ™x˜“
€˜“
)
cnn/hidden/Reluò» L(LPh®õ£xåÒ€åÒ,
cnn/logits/BiasAdd¿¼ (PhõĞ¨xÙ»€Ù»
tcompile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/SparseSoftmaxCrossEntropyWithLogitsÙ¼ (PhÒ—ªxƒ˜€ƒ˜z
bgradient_tape/compile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/mul©½ (Ph–¯xï%€ï%B
(gradient_tape/cnn/logits/MatMul/MatMul_1ö½ (Phå³x‹œ€‹œ&
adam/Square_10Œ¾ (Ph¨µxÛ€Û
adam/Sub_43¾Ph‘œµxà€à
adam/Mul_42¾Ph—¨µxè€è3
adam/AssignAddVariableOp_21¾ (Phß²µxµ€µ/
adam/Cast_65/ReadVariableOp’¾Phï¾µxË€Ë$
adam/Sqrt_21“¾ (PhÙÆµx÷€÷
adam/Add_21”¾PhĞµxÕ€Õ#
adam/Sub_42–¾ (PhëÜµxŒ
€Œ

adam/Mul_41—¾Ph¼ëµx¬€¬3
adam/AssignAddVariableOp_20™¾ (PháóµxÌ€Ì.
adam/Mul_43/ReadVariableOpš¾PhÄ¶xš€š#
adam/Mul_43›¾ (Ph£‰¶x¬€¬#
adam/truediv_21¾Ph™¶x¹€¹3
adam/AssignSubVariableOp_10¾ (PhØ¡¶x € >
&gradient_tape/cnn/logits/MatMul/MatMul¤¾ (PhòÍ¶xê0€ê09
!gradient_tape/cnn/hidden/ReluGrad¬¾ (Phø‹·xÇ€ÇB
(gradient_tape/cnn/hidden/MatMul/MatMul_1²¾ (Phçº·x—€—%
adam/Square_8Ç¾ (Phá¸xç=€ç=#
adam/Sub_35Ñ¾ 	(	Ph¬¹x”I€”I#
adam/Mul_34Û¾ (Phªş¹xÂ€Â3
adam/AssignAddVariableOp_17Ş¾ (Ph‹”ºxŸ€Ÿ/
adam/Cast_53/ReadVariableOpâ¾Phö®ºx€$
adam/Sqrt_17ã¾ (PhûµºxÇ€Ç#
adam/Add_17ç¾ (Ph¹×ºxˆ€ˆ#
adam/Sub_34é¾ (PhÅêºx·9€·9#
adam/Mul_33ñ¾ (Ph¯©»xó€ó3
adam/AssignAddVariableOp_16ó¾ (Ph·¶»xŞ€Ş.
adam/Mul_35/ReadVariableOp÷¾PhıÑ»xê€ê#
adam/Mul_35ø¾ (PhÛ»xš0€š0'
adam/truediv_17ÿ¾ (Phİ¼xó€ó2
adam/AssignSubVariableOp_8ƒ¿ (Ph¡°¼xÑ3€Ñ3>
&gradient_tape/cnn/hidden/MatMul/MatMul‹¿ (Ph“ó¼xç8€ç8I
-gradient_tape/cnn/pool2/MaxPool2d/MaxPoolGrad–¿ À(ÀPh¨Ê½xŞ€ŞG
-gradient_tape/cnn/norm2/batchnorm/mul_1/Mul_1’Á (Ph§õÌxü‹€ü‹C
+gradient_tape/cnn/norm2/batchnorm/mul_1/Sum¥Á (Ph—‰Îxª€ªC
+gradient_tape/cnn/norm2/batchnorm/add_1/Sum«Á (Ph±¾Îxù€ùA
)gradient_tape/cnn/norm2/batchnorm/sub/Neg°Á (PhûàÎxï€ï?
+gradient_tape/cnn/norm2/batchnorm/mul_2/Mul³ÁPh’ùÎx£€£>
$gradient_tape/cnn/norm2/moments/Tile¶Á (Ph•‘ÏxÏä€Ïä?
'gradient_tape/cnn/norm2/moments/truedivÕÁ (Ph¥†Ñx©€©A
-gradient_tape/cnn/norm2/batchnorm/mul_2/Mul_1ÚÁPhæ¨Ñxè€è
AddNÛÁ (Phô³Ñxƒ€ƒA
)gradient_tape/cnn/norm2/batchnorm/mul/MuláÁ (Ph–ßÑx™€™C
+gradient_tape/cnn/norm2/batchnorm/RsqrtGradãÁ (Ph™îÑx®€®B
(gradient_tape/cnn/norm2/moments/SelectV2çÁ (Ph¿Òxˆè€ˆè;
#gradient_tape/cnn/norm2/moments/Neg‡Â (Ph‹ŒÔxÛ€Û;
#gradient_tape/cnn/norm2/moments/MulŠÂ (Phß Ôxã€ã9
%gradient_tape/cnn/norm2/moments/Mul_1ÂPhº¸ÔxÂ€Â>
&gradient_tape/cnn/norm2/moments/Tile_2Â 	(	Ph‘ÊÔx€I€€IA
)gradient_tape/cnn/norm2/moments/truediv_2šÂ (Ph¶›Õx·€·>
&gradient_tape/cnn/norm2/moments/Tile_1Â 
(
PhÀ¶Õx—O€—OA
)gradient_tape/cnn/norm2/moments/truediv_1¨Â (PhòÖx”	€”	=
%gradient_tape/cnn/norm2/moments/Mul_2ªÂ (Ph×œÖx´!€´!=
%gradient_tape/cnn/norm2/moments/Mul_3¯Â (PhæÃÖxÏ€Ï@
(ArithmeticOptimizer/AddOpsRewrite_AddN_2²Â (Ph°ØÖx…9€…98
 gradient_tape/cnn/conv2/ReluGrad»Â (PhÜ×xù€ùV
8gradient_tape/cnn/conv2/convolution/Conv2DBackpropFilterÂÂ Ú*(Ú*PhúÕ×x´ÑÍ€´ÑÍ%
adam/Square_4¢í (Ph®Õ¥xš€š#
adam/Sub_19§í (PhÊı¥x§€§#
adam/Mul_18ªí (PhØ‘¦xÅ€Å2
adam/AssignAddVariableOp_9«í (Phúœ¦xÀ€À/
adam/Cast_29/ReadVariableOp¯íPh½¦x×€×#
adam/Sqrt_9°í (Ph„Æ¦xİ€İ

adam/Add_9²íPhøÒ¦xá€á#
adam/Sub_18µí (Ph·ë¦xö€ö
adam/Mul_17·íPh¤ù¦x¢€¢2
adam/AssignAddVariableOp_8¸í (Phƒ§xÆ	€Æ	.
adam/Mul_19/ReadVariableOpºíPhô§x£€£#
adam/Mul_19»í (PhÑ—§xØ€Ø&
adam/truediv_9¼í (PhÆ¤§x÷€÷2
adam/AssignSubVariableOp_4¾í (PhÆ­§xÏ€Ï!
adam/Square_5ÁíPh¡Ê§xó€ó#
adam/Sub_23Âí (Ph¦Ñ§x»€»
adam/Mul_22ÃíPhÛ§xİ€İ3
adam/AssignAddVariableOp_11Äí (Phíß§x¦€¦/
adam/Cast_35/ReadVariableOpÆíPhĞí§xÀ€À 
adam/Sqrt_11ÇíPh«ó§xà€à
adam/Add_11ÈíPhŒü§x­€­#
adam/Sub_22Éí (Phá‡¨xá€á
adam/Mul_21ËíPh…”¨x˜€˜3
adam/AssignAddVariableOp_10Ëí (Ph®™¨xé€é.
adam/Mul_23/ReadVariableOpÍíPh¨¤¨xó€ó#
adam/Mul_23Îí (PhÉª¨xš€š#
adam/truediv_11ÏíPhæ·¨xú€ú2
adam/AssignSubVariableOp_5Ğí (Ph™½¨xı€ı"

adam/Sub_2˜÷ (Ph—–óxÏ€Ï"

adam/Mul_1›÷ (Ph¦¯óxÑ€Ñ0
adam/AssignAddVariableOp÷ (Phà¼óxŒ!€Œ!1
adam/Mul_3/ReadVariableOp¢÷ (Ph˜äóx€"

adam/Mul_3¤÷ (Ph¹óóxÕ€Õ
adam/SquareÉ÷Ph–•öx¬€¬"

adam/Sub_3Ê÷ (Ph›œöx‡€‡"

adam/Mul_2Ì÷ (PhÄªöxí€í2
adam/AssignAddVariableOp_1Í÷ (PhÂ·öx…€….
adam/Cast_5/ReadVariableOpÏ÷PhĞÂöxÍ€Í#
adam/Sqrt_1Ğ÷ (PhæÌöxÖ€Ö

adam/Add_1Ò÷PhÇÙöxè€è&
adam/truediv_1Ó÷ (Phâáöxõ€õ0
adam/AssignSubVariableOpÔ÷ (PhÌéöx•€•"

adam/Sub_6û÷ (Ph¡šùx¤€¤

adam/Mul_5ü÷Ph–§ùx€2
adam/AssignAddVariableOp_2ı÷ (Phé­ùxÒ
€Ò
-
adam/Mul_7/ReadVariableOpÿ÷Phö¼ùxÃ€Ã

adam/Mul_7€øPhİÃùx›€›tf_Compute 2
tf_Compute¹¤
0
cnn/norm2/Cast/ReadVariableOp/device:CPU:0H
"
cnn/norm2/mul/device:CPU:0H
2
cnn/norm1/Cast/ReadVariableOp/device:CPU:0H
"
cnn/norm1/mul/device:CPU:0H
/
adam/Sub_34/ReadVariableOp/device:CPU:0H
/
adam/Sub_19/ReadVariableOp/device:CPU:0H
.
adam/Sub_3/ReadVariableOp/device:CPU:0H
3
cnn/logits/Cast/ReadVariableOp/device:CPU:0H
5
 cnn/conv2/Reshape/ReadVariableOp/device:CPU:0H
5
 cnn/conv1/Reshape/ReadVariableOp/device:CPU:0	H
/
adam/Sub_47/ReadVariableOp/device:CPU:0
H
/
adam/Sub_31/ReadVariableOp/device:CPU:0H
/
adam/Sub_18/ReadVariableOp/device:CPU:0H
.
adam/Sub_2/ReadVariableOp/device:CPU:0H
6
!cnn/hidden/BiasAdd/ReadVariableOp/device:CPU:0H
4
cnn/norm2/Cast_3/ReadVariableOp/device:CPU:0H
9
$cnn/conv1/convolution/ReadVariableOp/device:CPU:0H
$
cnn/conv1/Relu/device:CPU:0Hı
'
Add/ReadVariableOp/device:CPU:0H
/
adam/Sub_35/ReadVariableOp/device:CPU:0H
4
cnn/norm1/Cast_1/ReadVariableOp/device:CPU:0H
$
cnn/norm1/mul_2/device:CPU:0H	
4
cnn/norm2/Cast_1/ReadVariableOp/device:CPU:0H
$
cnn/norm2/mul_2/device:CPU:0H
)
Add_1/ReadVariableOp/device:CPU:0H

Add_1/device:CPU:0H
'
AssignVariableOp_1/device:CPU:0H	
*
Cast_2/ReadVariableOp/device:CPU:0H
.
adam/Sub_6/ReadVariableOp/device:CPU:0H
/
adam/Sub_22/ReadVariableOp/device:CPU:0H
4
cnn/norm1/Cast_3/ReadVariableOp/device:CPU:0H
.
adam/Sub_7/ReadVariableOp/device:CPU:0H
9
$cnn/conv2/convolution/ReadVariableOp/device:CPU:0 H
/
adam/Sub_10/ReadVariableOp/device:CPU:0!H
4
cnn/norm2/Cast_2/ReadVariableOp/device:CPU:0"H
F
1compile_loss/sparse_categorical_crossentropy/Cast/device:CPU:0#H
H
3compile_loss/sparse_categorical_crossentropy/Cast_1/device:CPU:0$H
0
adam/Cast_24/ReadVariableOp/device:CPU:0%H
0
adam/Cast_60/ReadVariableOp/device:CPU:0&H
-
adam/Cast/ReadVariableOp/device:CPU:0'H
0
adam/Cast_42/ReadVariableOp/device:CPU:0(H
0
adam/Cast_48/ReadVariableOp/device:CPU:0)H
0
adam/Cast_66/ReadVariableOp/device:CPU:0*H
0
adam/Cast_54/ReadVariableOp/device:CPU:0+H
0
adam/Cast_12/ReadVariableOp/device:CPU:0,H
/
adam/Cast_6/ReadVariableOp/device:CPU:0-H
0
adam/Cast_30/ReadVariableOp/device:CPU:0.H
0
adam/Cast_18/ReadVariableOp/device:CPU:0/H
0
adam/Cast_36/ReadVariableOp/device:CPU:00H
6
!cnn/logits/BiasAdd/ReadVariableOp/device:CPU:01H
/
adam/Sub_27/ReadVariableOp/device:CPU:02H
/
adam/Sub_38/ReadVariableOp/device:CPU:03H
/
adam/Sub_23/ReadVariableOp/device:CPU:04H
/
adam/Sub_46/ReadVariableOp/device:CPU:05H
/
adam/Sub_11/ReadVariableOp/device:CPU:06H
/
adam/Sub_26/ReadVariableOp/device:CPU:07H
/
adam/Sub_42/ReadVariableOp/device:CPU:08H
3
cnn/hidden/Cast/ReadVariableOp/device:CPU:09H
/
adam/Sub_14/ReadVariableOp/device:CPU:0:H
/
adam/Sub_30/ReadVariableOp/device:CPU:0;H
/
adam/Sub_39/ReadVariableOp/device:CPU:0<H
4
cnn/norm1/Cast_2/ReadVariableOp/device:CPU:0=H
.
adam/Add_4/ReadVariableOp/device:CPU:0>H


adam/Add_4/device:CPU:0?H
!
adam/Cast_14/device:CPU:0@H


adam/Pow_4/device:CPU:0AH


adam/sub_9/device:CPU:0BH


adam/Pow_5/device:CPU:0CH


adam/sub_8/device:CPU:0D
 
adam/Sqrt_4/device:CPU:0EH


adam/mul_8/device:CPU:0FH
#
adam/truediv_4/device:CPU:0GH
)
Add_2/ReadVariableOp/device:CPU:0HH

Add_2/device:CPU:0IH
-
adam/Add_10/ReadVariableOp/device:CPU:0J
 
adam/Add_10/device:CPU:0KH
!
adam/Cast_32/device:CPU:0LH
 
adam/Pow_10/device:CPU:0MH

adam/sub_21/device:CPU:0N

adam/Pow_11/device:CPU:0O

adam/sub_20/device:CPU:0P

adam/Sqrt_10/device:CPU:0Q

adam/mul_20/device:CPU:0R
"
adam/truediv_10/device:CPU:0S
-
adam/Add_18/ReadVariableOp/device:CPU:0T

adam/Add_18/device:CPU:0U
!
adam/Cast_56/device:CPU:0VH
 
adam/Pow_18/device:CPU:0WH

adam/sub_37/device:CPU:0X

adam/Pow_19/device:CPU:0Y

adam/sub_36/device:CPU:0Z

adam/Sqrt_18/device:CPU:0[

adam/mul_36/device:CPU:0\
"
adam/truediv_18/device:CPU:0]
-
adam/Add_14/ReadVariableOp/device:CPU:0^

adam/Add_14/device:CPU:0_
!
adam/Cast_44/device:CPU:0`H

adam/Pow_14/device:CPU:0a

adam/sub_29/device:CPU:0b

adam/Pow_15/device:CPU:0c

adam/sub_28/device:CPU:0d

adam/Sqrt_14/device:CPU:0e

adam/mul_28/device:CPU:0f
"
adam/truediv_14/device:CPU:0g
-
adam/Add_12/ReadVariableOp/device:CPU:0h

adam/Add_12/device:CPU:0i

adam/Cast_38/device:CPU:0j
 
adam/Pow_12/device:CPU:0kH
 
adam/sub_25/device:CPU:0lH

adam/Pow_13/device:CPU:0m

adam/sub_24/device:CPU:0n

adam/Sqrt_12/device:CPU:0o

adam/mul_24/device:CPU:0p
$
adam/truediv_12/device:CPU:0qH
,
adam/Add_6/ReadVariableOp/device:CPU:0r


adam/Add_6/device:CPU:0s

adam/Cast_20/device:CPU:0t


adam/Pow_6/device:CPU:0uH

adam/sub_13/device:CPU:0v


adam/Pow_7/device:CPU:0w

adam/sub_12/device:CPU:0x

adam/Sqrt_6/device:CPU:0y

adam/mul_12/device:CPU:0z
!
adam/truediv_6/device:CPU:0{
-
adam/Add_16/ReadVariableOp/device:CPU:0|

adam/Add_16/device:CPU:0}

adam/Cast_50/device:CPU:0~

adam/Pow_16/device:CPU:0

adam/sub_33/device:CPU:0€

adam/Pow_17/device:CPU:0

adam/sub_32/device:CPU:0‚
 
adam/Sqrt_16/device:CPU:0ƒ

adam/mul_32/device:CPU:0„
#
adam/truediv_16/device:CPU:0…
+
adam/Add/ReadVariableOp/device:CPU:0†

adam/Add/device:CPU:0‡

adam/Cast_2/device:CPU:0ˆ

adam/Pow/device:CPU:0‰


adam/sub_1/device:CPU:0Š


adam/Pow_1/device:CPU:0‹

adam/sub/device:CPU:0Œ

	adam/Sqrt/device:CPU:0

adam/mul/device:CPU:0
 
adam/truediv/device:CPU:0
-
adam/Add_8/ReadVariableOp/device:CPU:0
 

adam/Add_8/device:CPU:0‘H
 
adam/Cast_26/device:CPU:0’
 

adam/Pow_8/device:CPU:0“H

adam/sub_17/device:CPU:0”


adam/Pow_9/device:CPU:0•
!
adam/sub_16/device:CPU:0–H

adam/Sqrt_8/device:CPU:0—

adam/mul_16/device:CPU:0˜
"
adam/truediv_8/device:CPU:0™
/
adam/Add_2/ReadVariableOp/device:CPU:0šH
 

adam/Add_2/device:CPU:0›H
!
adam/Cast_8/device:CPU:0œH
 

adam/Pow_2/device:CPU:0H


adam/sub_5/device:CPU:0


adam/Pow_3/device:CPU:0Ÿ


adam/sub_4/device:CPU:0 

adam/Sqrt_2/device:CPU:0¡


adam/mul_4/device:CPU:0¢
"
adam/truediv_2/device:CPU:0£
0
adam/Add_20/ReadVariableOp/device:CPU:0¤H
!
adam/Add_20/device:CPU:0¥H
"
adam/Cast_62/device:CPU:0¦H
!
adam/Pow_20/device:CPU:0§H

adam/sub_41/device:CPU:0¨

adam/Pow_21/device:CPU:0©

adam/sub_40/device:CPU:0ª
 
adam/Sqrt_20/device:CPU:0«

adam/mul_40/device:CPU:0¬
#
adam/truediv_20/device:CPU:0­
0
adam/Add_22/ReadVariableOp/device:CPU:0®H
(
AssignVariableOp_2/device:CPU:0¯H
!
adam/Add_22/device:CPU:0°H
"
adam/Cast_68/device:CPU:0±H
!
adam/Pow_22/device:CPU:0²H
!
adam/sub_45/device:CPU:0³H

adam/Pow_23/device:CPU:0´

adam/sub_44/device:CPU:0µ
"
adam/Sqrt_22/device:CPU:0¶H

adam/mul_44/device:CPU:0·
#
adam/truediv_22/device:CPU:0¸
0
adam/Sub_15/ReadVariableOp/device:CPU:0¹H
0
adam/Sub_43/ReadVariableOp/device:CPU:0ºH
,
cnn/norm1/moments/mean/device:CPU:0»H
%
cnn/norm1/mul_1/device:CPU:0¼H
#
cnn/norm1/add/device:CPU:0½H
0
cnn/norm1/AssignVariableOp/device:CPU:0¾H
,
cnn/norm1/moments/Sub/device:CPU:0¿Hˆ
.
cnn/norm1/moments/Mean_2/device:CPU:0ÀH
0
cnn/norm1/moments/Square_1/device:CPU:0ÁH
.
cnn/norm1/moments/Square/device:CPU:0ÂHe
.
cnn/norm1/moments/Mean_1/device:CPU:0ÃH
-
cnn/norm1/moments/Sub_1/device:CPU:0ÄH
0
cnn/norm1/moments/variance/device:CPU:0ÅH
-
cnn/norm1/batchnorm/add/device:CPU:0ÆH
/
cnn/norm1/batchnorm/Rsqrt/device:CPU:0ÇH
-
cnn/norm1/batchnorm/mul/device:CPU:0ÈH
/
cnn/norm1/batchnorm/mul_2/device:CPU:0ÉH
-
cnn/norm1/batchnorm/sub/device:CPU:0ÊH
0
cnn/norm1/batchnorm/mul_1/device:CPU:0ËH‚
/
cnn/norm1/batchnorm/add_1/device:CPU:0ÌH
*
cnn/pool1/MaxPool2d/device:CPU:0ÍHí
B
,gradient_tape/cnn/norm1/moments/GreaterEqual/device:CPU:0ÎH
%
cnn/norm1/mul_3/device:CPU:0ÏH
#
cnn/norm1/add_1/device:CPU:0Ğ
2
cnn/norm1/AssignVariableOp_1/device:CPU:0ÑH
%
cnn/conv2/Relu/device:CPU:0ÒHæ
,
cnn/norm2/moments/mean/device:CPU:0ÓH
%
cnn/norm2/mul_1/device:CPU:0ÔH
!
cnn/norm2/add/device:CPU:0Õ
0
cnn/norm2/AssignVariableOp/device:CPU:0ÖH
+
cnn/norm2/moments/Sub/device:CPU:0×H$
.
cnn/norm2/moments/Mean_2/device:CPU:0ØH
0
cnn/norm2/moments/Square_1/device:CPU:0ÙH
.
cnn/norm2/moments/Square/device:CPU:0ÚH
.
cnn/norm2/moments/Mean_1/device:CPU:0ÛH
+
cnn/norm2/moments/Sub_1/device:CPU:0Ü
0
cnn/norm2/moments/variance/device:CPU:0İH
-
cnn/norm2/batchnorm/add/device:CPU:0ŞH
/
cnn/norm2/batchnorm/Rsqrt/device:CPU:0ßH
-
cnn/norm2/batchnorm/mul/device:CPU:0àH
/
cnn/norm2/batchnorm/mul_1/device:CPU:0áH
/
cnn/norm2/batchnorm/mul_2/device:CPU:0âH
-
cnn/norm2/batchnorm/sub/device:CPU:0ãH
/
cnn/norm2/batchnorm/add_1/device:CPU:0äH	
)
cnn/pool2/MaxPool2d/device:CPU:0åHh
%
cnn/hidden/Relu/device:CPU:0æH;
(
cnn/logits/BiasAdd/device:CPU:0çH
Š
tcompile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/SparseSoftmaxCrossEntropyWithLogits/device:CPU:0èH
x
bgradient_tape/compile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/mul/device:CPU:0éH
>
(gradient_tape/cnn/logits/MatMul/MatMul_1/device:CPU:0êH
$
adam/Square_10/device:CPU:0ëH
!
adam/Sub_43/device:CPU:0ìH

adam/Mul_42/device:CPU:0í
1
adam/AssignAddVariableOp_21/device:CPU:0îH
1
adam/Cast_65/ReadVariableOp/device:CPU:0ïH
"
adam/Sqrt_21/device:CPU:0ğH
!
adam/Add_21/device:CPU:0ñH
!
adam/Sub_42/device:CPU:0òH
!
adam/Mul_41/device:CPU:0óH
1
adam/AssignAddVariableOp_20/device:CPU:0ôH
.
adam/Mul_43/ReadVariableOp/device:CPU:0õ
!
adam/Mul_43/device:CPU:0öH
%
adam/truediv_21/device:CPU:0÷H
1
adam/AssignSubVariableOp_10/device:CPU:0øH
<
&gradient_tape/cnn/logits/MatMul/MatMul/device:CPU:0ùH
7
!gradient_tape/cnn/hidden/ReluGrad/device:CPU:0úH
>
(gradient_tape/cnn/hidden/MatMul/MatMul_1/device:CPU:0ûH
#
adam/Square_8/device:CPU:0üH
!
adam/Sub_35/device:CPU:0ıH	
!
adam/Mul_34/device:CPU:0şH
1
adam/AssignAddVariableOp_17/device:CPU:0ÿH
1
adam/Cast_53/ReadVariableOp/device:CPU:0€H
"
adam/Sqrt_17/device:CPU:0H
!
adam/Add_17/device:CPU:0‚H
!
adam/Sub_34/device:CPU:0ƒH
!
adam/Mul_33/device:CPU:0„H
1
adam/AssignAddVariableOp_16/device:CPU:0…H
.
adam/Mul_35/ReadVariableOp/device:CPU:0†
!
adam/Mul_35/device:CPU:0‡H
%
adam/truediv_17/device:CPU:0ˆH
0
adam/AssignSubVariableOp_8/device:CPU:0‰H
<
&gradient_tape/cnn/hidden/MatMul/MatMul/device:CPU:0ŠH
D
-gradient_tape/cnn/pool2/MaxPool2d/MaxPoolGrad/device:CPU:0‹H—
C
-gradient_tape/cnn/norm2/batchnorm/mul_1/Mul_1/device:CPU:0ŒH
A
+gradient_tape/cnn/norm2/batchnorm/mul_1/Sum/device:CPU:0H
A
+gradient_tape/cnn/norm2/batchnorm/add_1/Sum/device:CPU:0H
?
)gradient_tape/cnn/norm2/batchnorm/sub/Neg/device:CPU:0H
?
+gradient_tape/cnn/norm2/batchnorm/mul_2/Mul/device:CPU:0
:
$gradient_tape/cnn/norm2/moments/Tile/device:CPU:0‘H>
=
'gradient_tape/cnn/norm2/moments/truediv/device:CPU:0’H
A
-gradient_tape/cnn/norm2/batchnorm/mul_2/Mul_1/device:CPU:0“

AddN/device:CPU:0”H
?
)gradient_tape/cnn/norm2/batchnorm/mul/Mul/device:CPU:0•H
A
+gradient_tape/cnn/norm2/batchnorm/RsqrtGrad/device:CPU:0–H
A
+gradient_tape/cnn/norm2/batchnorm/mul/Mul_1/device:CPU:0—H
#
adam/Square_6/device:CPU:0˜H
!
adam/Sub_27/device:CPU:0™H

adam/Mul_26/device:CPU:0š
1
adam/AssignAddVariableOp_13/device:CPU:0›H
1
adam/Cast_41/ReadVariableOp/device:CPU:0œH
"
adam/Sqrt_13/device:CPU:0H

adam/Add_13/device:CPU:0
!
adam/Sub_26/device:CPU:0ŸH

adam/Mul_25/device:CPU:0 
1
adam/AssignAddVariableOp_12/device:CPU:0¡H
.
adam/Mul_27/ReadVariableOp/device:CPU:0¢
!
adam/Mul_27/device:CPU:0£H
#
adam/truediv_13/device:CPU:0¤
0
adam/AssignSubVariableOp_6/device:CPU:0¥H
#
adam/Square_7/device:CPU:0¦H
!
adam/Sub_31/device:CPU:0§H
!
adam/Mul_30/device:CPU:0¨H
1
adam/AssignAddVariableOp_15/device:CPU:0©H
/
adam/Cast_47/ReadVariableOp/device:CPU:0ª
"
adam/Sqrt_15/device:CPU:0«H
!
adam/Add_15/device:CPU:0¬H
!
adam/Sub_30/device:CPU:0­H
!
adam/Mul_29/device:CPU:0®H
1
adam/AssignAddVariableOp_14/device:CPU:0¯H
0
adam/Mul_31/ReadVariableOp/device:CPU:0°H
!
adam/Mul_31/device:CPU:0±H
%
adam/truediv_15/device:CPU:0²H
0
adam/AssignSubVariableOp_7/device:CPU:0³H
A
+gradient_tape/cnn/norm2/batchnorm/mul_1/Mul/device:CPU:0´H)
B
,gradient_tape/cnn/hidden/BiasAdd/BiasAddGrad/device:CPU:0µH
#
adam/Square_9/device:CPU:0¶H
!
adam/Sub_39/device:CPU:0·H

adam/Mul_38/device:CPU:0¸
1
adam/AssignAddVariableOp_19/device:CPU:0¹H
/
adam/Cast_59/ReadVariableOp/device:CPU:0º
"
adam/Sqrt_19/device:CPU:0»H

adam/Add_19/device:CPU:0¼
!
adam/Sub_38/device:CPU:0½H

adam/Mul_37/device:CPU:0¾
1
adam/AssignAddVariableOp_18/device:CPU:0¿H
.
adam/Mul_39/ReadVariableOp/device:CPU:0À
!
adam/Mul_39/device:CPU:0ÁH
#
adam/truediv_19/device:CPU:0Â
0
adam/AssignSubVariableOp_9/device:CPU:0ÃH
B
,gradient_tape/cnn/logits/BiasAdd/BiasAddGrad/device:CPU:0ÄH
"
adam/Square_11/device:CPU:0Å
!
adam/Sub_47/device:CPU:0ÆH

adam/Mul_46/device:CPU:0Ç
1
adam/AssignAddVariableOp_23/device:CPU:0ÈH
/
adam/Cast_71/ReadVariableOp/device:CPU:0É
"
adam/Sqrt_23/device:CPU:0ÊH
!
adam/Add_23/device:CPU:0ËH
!
adam/Sub_46/device:CPU:0ÌH
!
adam/Mul_45/device:CPU:0ÍH
1
adam/AssignAddVariableOp_22/device:CPU:0ÎH
.
adam/Mul_47/ReadVariableOp/device:CPU:0Ï
!
adam/Mul_47/device:CPU:0ĞH
#
adam/truediv_23/device:CPU:0Ñ
1
adam/AssignSubVariableOp_11/device:CPU:0ÒH
F
0compile_loss/sparse_categorical_crossentropy/Sum/device:CPU:0ÓH
M
7compile_loss/sparse_categorical_crossentropy/div_no_nan/device:CPU:0ÔH

mul/device:CPU:0Õ

Add/device:CPU:0ÖH
&
AssignVariableOp/device:CPU:0×H
/
div_no_nan/ReadVariableOp/device:CPU:0ØH
 

div_no_nan/device:CPU:0ÙH
%
cnn/norm2/mul_3/device:CPU:0ÚH
%
cnn/norm2/add_1/device:CPU:0ÛH
2
cnn/norm2/AssignVariableOp_1/device:CPU:0ÜH
B
,gradient_tape/cnn/norm2/moments/GreaterEqual/device:CPU:0İH
>
(gradient_tape/cnn/norm2/moments/SelectV2/device:CPU:0ŞH
9
#gradient_tape/cnn/norm2/moments/Neg/device:CPU:0ßH
9
#gradient_tape/cnn/norm2/moments/Mul/device:CPU:0àH
9
%gradient_tape/cnn/norm2/moments/Mul_1/device:CPU:0á
<
&gradient_tape/cnn/norm2/moments/Tile_2/device:CPU:0âH
?
)gradient_tape/cnn/norm2/moments/truediv_2/device:CPU:0ãH
<
&gradient_tape/cnn/norm2/moments/Tile_1/device:CPU:0äH"
?
)gradient_tape/cnn/norm2/moments/truediv_1/device:CPU:0åH
;
%gradient_tape/cnn/norm2/moments/Mul_2/device:CPU:0æH
;
%gradient_tape/cnn/norm2/moments/Mul_3/device:CPU:0çH
>
(ArithmeticOptimizer/AddOpsRewrite_AddN_2/device:CPU:0èH
6
 gradient_tape/cnn/conv2/ReluGrad/device:CPU:0éH
O
8gradient_tape/cnn/conv2/convolution/Conv2DBackpropFilter/device:CPU:0êH¹!
#
adam/Square_4/device:CPU:0ëH	
!
adam/Sub_19/device:CPU:0ìH
!
adam/Mul_18/device:CPU:0íH
0
adam/AssignAddVariableOp_9/device:CPU:0îH

1
adam/Cast_29/ReadVariableOp/device:CPU:0ïH
!
adam/Sqrt_9/device:CPU:0ğH
 

adam/Add_9/device:CPU:0ñH
!
adam/Sub_18/device:CPU:0òH
!
adam/Mul_17/device:CPU:0óH
0
adam/AssignAddVariableOp_8/device:CPU:0ôH
.
adam/Mul_19/ReadVariableOp/device:CPU:0õ
!
adam/Mul_19/device:CPU:0öH
$
adam/truediv_9/device:CPU:0÷H
0
adam/AssignSubVariableOp_4/device:CPU:0øH
#
adam/Square_5/device:CPU:0ùH
!
adam/Sub_23/device:CPU:0úH

adam/Mul_22/device:CPU:0û
1
adam/AssignAddVariableOp_11/device:CPU:0üH
/
adam/Cast_35/ReadVariableOp/device:CPU:0ı
"
adam/Sqrt_11/device:CPU:0şH

adam/Add_11/device:CPU:0ÿ
!
adam/Sub_22/device:CPU:0€H

adam/Mul_21/device:CPU:0
1
adam/AssignAddVariableOp_10/device:CPU:0‚H
.
adam/Mul_23/ReadVariableOp/device:CPU:0ƒ
!
adam/Mul_23/device:CPU:0„H
#
adam/truediv_11/device:CPU:0…
0
adam/AssignSubVariableOp_5/device:CPU:0†H
N
7gradient_tape/cnn/conv2/convolution/Conv2DBackpropInput/device:CPU:0‡H¾
D
-gradient_tape/cnn/pool1/MaxPool2d/MaxPoolGrad/device:CPU:0ˆH„
A
+gradient_tape/cnn/norm1/batchnorm/mul_1/Mul/device:CPU:0‰HS
A
+gradient_tape/cnn/norm1/batchnorm/add_1/Sum/device:CPU:0ŠH
#
adam/Square_3/device:CPU:0‹H
!
adam/Sub_15/device:CPU:0ŒH
!
adam/Mul_14/device:CPU:0H
0
adam/AssignAddVariableOp_7/device:CPU:0H
1
adam/Cast_23/ReadVariableOp/device:CPU:0H
!
adam/Sqrt_7/device:CPU:0H
 

adam/Add_7/device:CPU:0‘H
!
adam/Sub_14/device:CPU:0’H
!
adam/Mul_13/device:CPU:0“H
0
adam/AssignAddVariableOp_6/device:CPU:0”H
.
adam/Mul_15/ReadVariableOp/device:CPU:0•
!
adam/Mul_15/device:CPU:0–H
$
adam/truediv_7/device:CPU:0—H
0
adam/AssignSubVariableOp_3/device:CPU:0˜H
?
)gradient_tape/cnn/norm1/batchnorm/sub/Neg/device:CPU:0™H
C
-gradient_tape/cnn/norm1/batchnorm/mul_2/Mul_1/device:CPU:0šH
?
+gradient_tape/cnn/norm1/batchnorm/mul_2/Mul/device:CPU:0›
:
$gradient_tape/cnn/norm1/moments/Tile/device:CPU:0œHm
=
'gradient_tape/cnn/norm1/moments/truediv/device:CPU:0H
C
-gradient_tape/cnn/norm1/batchnorm/mul_1/Mul_1/device:CPU:0HV
A
+gradient_tape/cnn/norm1/batchnorm/mul_1/Sum/device:CPU:0ŸH

AddN_3/device:CPU:0 H
A
+gradient_tape/cnn/norm1/batchnorm/mul/Mul_1/device:CPU:0¡H
#
adam/Square_2/device:CPU:0¢H
!
adam/Sub_11/device:CPU:0£H
!
adam/Mul_10/device:CPU:0¤H
0
adam/AssignAddVariableOp_5/device:CPU:0¥H
1
adam/Cast_17/ReadVariableOp/device:CPU:0¦H
!
adam/Sqrt_5/device:CPU:0§H
 

adam/Add_5/device:CPU:0¨H
!
adam/Sub_10/device:CPU:0©H


adam/Mul_9/device:CPU:0ª
0
adam/AssignAddVariableOp_4/device:CPU:0«H
.
adam/Mul_11/ReadVariableOp/device:CPU:0¬
!
adam/Mul_11/device:CPU:0­H
"
adam/truediv_5/device:CPU:0®
0
adam/AssignSubVariableOp_2/device:CPU:0¯H
=
)gradient_tape/cnn/norm1/batchnorm/mul/Mul/device:CPU:0°
A
+gradient_tape/cnn/norm1/batchnorm/RsqrtGrad/device:CPU:0±H
>
(gradient_tape/cnn/norm1/moments/SelectV2/device:CPU:0²H
7
#gradient_tape/cnn/norm1/moments/Neg/device:CPU:0³
9
#gradient_tape/cnn/norm1/moments/Mul/device:CPU:0´H
9
%gradient_tape/cnn/norm1/moments/Mul_1/device:CPU:0µ
<
&gradient_tape/cnn/norm1/moments/Tile_2/device:CPU:0¶H}
?
)gradient_tape/cnn/norm1/moments/truediv_2/device:CPU:0·H
<
&gradient_tape/cnn/norm1/moments/Tile_1/device:CPU:0¸H_
?
)gradient_tape/cnn/norm1/moments/truediv_1/device:CPU:0¹H
;
%gradient_tape/cnn/norm1/moments/Mul_2/device:CPU:0ºH
;
%gradient_tape/cnn/norm1/moments/Mul_3/device:CPU:0»H
>
(ArithmeticOptimizer/AddOpsRewrite_AddN_5/device:CPU:0¼H
6
 gradient_tape/cnn/conv1/ReluGrad/device:CPU:0½H
O
8gradient_tape/cnn/conv1/convolution/Conv2DBackpropFilter/device:CPU:0¾Hº
 

adam/Sub_2/device:CPU:0¿H
 

adam/Mul_1/device:CPU:0ÀH
.
adam/AssignAddVariableOp/device:CPU:0ÁH
/
adam/Mul_3/ReadVariableOp/device:CPU:0ÂH
 

adam/Mul_3/device:CPU:0ÃH
!
adam/Square/device:CPU:0ÄH
 

adam/Sub_3/device:CPU:0ÅH
 

adam/Mul_2/device:CPU:0ÆH
0
adam/AssignAddVariableOp_1/device:CPU:0ÇH
0
adam/Cast_5/ReadVariableOp/device:CPU:0ÈH
!
adam/Sqrt_1/device:CPU:0ÉH
 

adam/Add_1/device:CPU:0ÊH
$
adam/truediv_1/device:CPU:0ËH
.
adam/AssignSubVariableOp/device:CPU:0ÌH
 

adam/Sub_6/device:CPU:0ÍH
 

adam/Mul_5/device:CPU:0ÎH
0
adam/AssignAddVariableOp_2/device:CPU:0ÏH
/
adam/Mul_7/ReadVariableOp/device:CPU:0ĞH
 

adam/Mul_7/device:CPU:0ÑH
!
adam/Square_1/device:CPU:0Ò
 

adam/Sub_7/device:CPU:0ÓH


adam/Mul_6/device:CPU:0Ô
0
adam/AssignAddVariableOp_3/device:CPU:0ÕH
1
adam/Cast_11/ReadVariableOp/device:CPU:0ÖH

adam/Sqrt_3/device:CPU:0×


adam/Add_3/device:CPU:0Ø
"
adam/truediv_3/device:CPU:0Ù
0
adam/AssignSubVariableOp_1/device:CPU:0ÚHŞ¹
>
cnn/norm2/Cast/ReadVariableOpReadVariableOp"/device:CPU:0
#
cnn/norm2/mulMul"/device:CPU:0
>
cnn/norm1/Cast/ReadVariableOpReadVariableOp"/device:CPU:0
#
cnn/norm1/mulMul"/device:CPU:0
;
adam/Sub_34/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_19/ReadVariableOpReadVariableOp"/device:CPU:0
:
adam/Sub_3/ReadVariableOpReadVariableOp"/device:CPU:0
?
cnn/logits/Cast/ReadVariableOpReadVariableOp"/device:CPU:0
A
 cnn/conv2/Reshape/ReadVariableOpReadVariableOp"/device:CPU:0
A
 cnn/conv1/Reshape/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_47/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_31/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_18/ReadVariableOpReadVariableOp"/device:CPU:0
:
adam/Sub_2/ReadVariableOpReadVariableOp"/device:CPU:0
B
!cnn/hidden/BiasAdd/ReadVariableOpReadVariableOp"/device:CPU:0
@
cnn/norm2/Cast_3/ReadVariableOpReadVariableOp"/device:CPU:0
E
$cnn/conv1/convolution/ReadVariableOpReadVariableOp"/device:CPU:0
6
cnn/conv1/Relu_MklNativeFusedConv2D"/device:CPU:0
3
Add/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_35/ReadVariableOpReadVariableOp"/device:CPU:0
@
cnn/norm1/Cast_1/ReadVariableOpReadVariableOp"/device:CPU:0
%
cnn/norm1/mul_2Mul"/device:CPU:0
@
cnn/norm2/Cast_1/ReadVariableOpReadVariableOp"/device:CPU:0
%
cnn/norm2/mul_2Mul"/device:CPU:0
5
Add_1/ReadVariableOpReadVariableOp"/device:CPU:0

Add_1AddV2"/device:CPU:0
5
AssignVariableOp_1AssignVariableOp"/device:CPU:0
6
Cast_2/ReadVariableOpReadVariableOp"/device:CPU:0
:
adam/Sub_6/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_22/ReadVariableOpReadVariableOp"/device:CPU:0
@
cnn/norm1/Cast_3/ReadVariableOpReadVariableOp"/device:CPU:0
:
adam/Sub_7/ReadVariableOpReadVariableOp"/device:CPU:0
E
$cnn/conv2/convolution/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_10/ReadVariableOpReadVariableOp"/device:CPU:0
@
cnn/norm2/Cast_2/ReadVariableOpReadVariableOp"/device:CPU:0
H
1compile_loss/sparse_categorical_crossentropy/CastCast"/device:CPU:0
J
3compile_loss/sparse_categorical_crossentropy/Cast_1Cast"/device:CPU:0
<
adam/Cast_24/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_60/ReadVariableOpReadVariableOp"/device:CPU:0
9
adam/Cast/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_42/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_48/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_66/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_54/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_12/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Cast_6/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_30/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_18/ReadVariableOpReadVariableOp"/device:CPU:0
<
adam/Cast_36/ReadVariableOpReadVariableOp"/device:CPU:0
B
!cnn/logits/BiasAdd/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_27/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_38/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_23/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_46/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_11/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_26/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_42/ReadVariableOpReadVariableOp"/device:CPU:0
?
cnn/hidden/Cast/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_14/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_30/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_39/ReadVariableOpReadVariableOp"/device:CPU:0
@
cnn/norm1/Cast_2/ReadVariableOpReadVariableOp"/device:CPU:0
:
adam/Add_4/ReadVariableOpReadVariableOp"/device:CPU:0
"

adam/Add_4AddV2"/device:CPU:0
#
adam/Cast_14Cast"/device:CPU:0
 

adam/Pow_4Pow"/device:CPU:0
 

adam/sub_9Sub"/device:CPU:0
 

adam/Pow_5Pow"/device:CPU:0
 

adam/sub_8Sub"/device:CPU:0
"
adam/Sqrt_4Sqrt"/device:CPU:0
 

adam/mul_8Mul"/device:CPU:0
(
adam/truediv_4RealDiv"/device:CPU:0
5
Add_2/ReadVariableOpReadVariableOp"/device:CPU:0

Add_2AddV2"/device:CPU:0
;
adam/Add_10/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_10AddV2"/device:CPU:0
#
adam/Cast_32Cast"/device:CPU:0
!
adam/Pow_10Pow"/device:CPU:0
!
adam/sub_21Sub"/device:CPU:0
!
adam/Pow_11Pow"/device:CPU:0
!
adam/sub_20Sub"/device:CPU:0
#
adam/Sqrt_10Sqrt"/device:CPU:0
!
adam/mul_20Mul"/device:CPU:0
)
adam/truediv_10RealDiv"/device:CPU:0
;
adam/Add_18/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_18AddV2"/device:CPU:0
#
adam/Cast_56Cast"/device:CPU:0
!
adam/Pow_18Pow"/device:CPU:0
!
adam/sub_37Sub"/device:CPU:0
!
adam/Pow_19Pow"/device:CPU:0
!
adam/sub_36Sub"/device:CPU:0
#
adam/Sqrt_18Sqrt"/device:CPU:0
!
adam/mul_36Mul"/device:CPU:0
)
adam/truediv_18RealDiv"/device:CPU:0
;
adam/Add_14/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_14AddV2"/device:CPU:0
#
adam/Cast_44Cast"/device:CPU:0
!
adam/Pow_14Pow"/device:CPU:0
!
adam/sub_29Sub"/device:CPU:0
!
adam/Pow_15Pow"/device:CPU:0
!
adam/sub_28Sub"/device:CPU:0
#
adam/Sqrt_14Sqrt"/device:CPU:0
!
adam/mul_28Mul"/device:CPU:0
)
adam/truediv_14RealDiv"/device:CPU:0
;
adam/Add_12/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_12AddV2"/device:CPU:0
#
adam/Cast_38Cast"/device:CPU:0
!
adam/Pow_12Pow"/device:CPU:0
!
adam/sub_25Sub"/device:CPU:0
!
adam/Pow_13Pow"/device:CPU:0
!
adam/sub_24Sub"/device:CPU:0
#
adam/Sqrt_12Sqrt"/device:CPU:0
!
adam/mul_24Mul"/device:CPU:0
)
adam/truediv_12RealDiv"/device:CPU:0
:
adam/Add_6/ReadVariableOpReadVariableOp"/device:CPU:0
"

adam/Add_6AddV2"/device:CPU:0
#
adam/Cast_20Cast"/device:CPU:0
 

adam/Pow_6Pow"/device:CPU:0
!
adam/sub_13Sub"/device:CPU:0
 

adam/Pow_7Pow"/device:CPU:0
!
adam/sub_12Sub"/device:CPU:0
"
adam/Sqrt_6Sqrt"/device:CPU:0
!
adam/mul_12Mul"/device:CPU:0
(
adam/truediv_6RealDiv"/device:CPU:0
;
adam/Add_16/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_16AddV2"/device:CPU:0
#
adam/Cast_50Cast"/device:CPU:0
!
adam/Pow_16Pow"/device:CPU:0
!
adam/sub_33Sub"/device:CPU:0
!
adam/Pow_17Pow"/device:CPU:0
!
adam/sub_32Sub"/device:CPU:0
#
adam/Sqrt_16Sqrt"/device:CPU:0
!
adam/mul_32Mul"/device:CPU:0
)
adam/truediv_16RealDiv"/device:CPU:0
8
adam/Add/ReadVariableOpReadVariableOp"/device:CPU:0
 
adam/AddAddV2"/device:CPU:0
"
adam/Cast_2Cast"/device:CPU:0

adam/PowPow"/device:CPU:0
 

adam/sub_1Sub"/device:CPU:0
 

adam/Pow_1Pow"/device:CPU:0

adam/subSub"/device:CPU:0
 
	adam/SqrtSqrt"/device:CPU:0

adam/mulMul"/device:CPU:0
&
adam/truedivRealDiv"/device:CPU:0
:
adam/Add_8/ReadVariableOpReadVariableOp"/device:CPU:0
"

adam/Add_8AddV2"/device:CPU:0
#
adam/Cast_26Cast"/device:CPU:0
 

adam/Pow_8Pow"/device:CPU:0
!
adam/sub_17Sub"/device:CPU:0
 

adam/Pow_9Pow"/device:CPU:0
!
adam/sub_16Sub"/device:CPU:0
"
adam/Sqrt_8Sqrt"/device:CPU:0
!
adam/mul_16Mul"/device:CPU:0
(
adam/truediv_8RealDiv"/device:CPU:0
:
adam/Add_2/ReadVariableOpReadVariableOp"/device:CPU:0
"

adam/Add_2AddV2"/device:CPU:0
"
adam/Cast_8Cast"/device:CPU:0
 

adam/Pow_2Pow"/device:CPU:0
 

adam/sub_5Sub"/device:CPU:0
 

adam/Pow_3Pow"/device:CPU:0
 

adam/sub_4Sub"/device:CPU:0
"
adam/Sqrt_2Sqrt"/device:CPU:0
 

adam/mul_4Mul"/device:CPU:0
(
adam/truediv_2RealDiv"/device:CPU:0
;
adam/Add_20/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Add_20AddV2"/device:CPU:0
#
adam/Cast_62Cast"/device:CPU:0
!
adam/Pow_20Pow"/device:CPU:0
!
adam/sub_41Sub"/device:CPU:0
!
adam/Pow_21Pow"/device:CPU:0
!
adam/sub_40Sub"/device:CPU:0
#
adam/Sqrt_20Sqrt"/device:CPU:0
!
adam/mul_40Mul"/device:CPU:0
)
adam/truediv_20RealDiv"/device:CPU:0
;
adam/Add_22/ReadVariableOpReadVariableOp"/device:CPU:0
5
AssignVariableOp_2AssignVariableOp"/device:CPU:0
#
adam/Add_22AddV2"/device:CPU:0
#
adam/Cast_68Cast"/device:CPU:0
!
adam/Pow_22Pow"/device:CPU:0
!
adam/sub_45Sub"/device:CPU:0
!
adam/Pow_23Pow"/device:CPU:0
!
adam/sub_44Sub"/device:CPU:0
#
adam/Sqrt_22Sqrt"/device:CPU:0
!
adam/mul_44Mul"/device:CPU:0
)
adam/truediv_22RealDiv"/device:CPU:0
;
adam/Sub_15/ReadVariableOpReadVariableOp"/device:CPU:0
;
adam/Sub_43/ReadVariableOpReadVariableOp"/device:CPU:0
-
cnn/norm1/moments/meanMean"/device:CPU:0
%
cnn/norm1/mul_1Mul"/device:CPU:0
%
cnn/norm1/addAddV2"/device:CPU:0
=
cnn/norm1/AssignVariableOpAssignVariableOp"/device:CPU:0
+
cnn/norm1/moments/SubSub"/device:CPU:0
/
cnn/norm1/moments/Mean_2Mean"/device:CPU:0
3
cnn/norm1/moments/Square_1Square"/device:CPU:0
1
cnn/norm1/moments/SquareSquare"/device:CPU:0
/
cnn/norm1/moments/Mean_1Mean"/device:CPU:0
-
cnn/norm1/moments/Sub_1Sub"/device:CPU:0
4
cnn/norm1/moments/varianceMaximum"/device:CPU:0
/
cnn/norm1/batchnorm/addAddV2"/device:CPU:0
1
cnn/norm1/batchnorm/RsqrtRsqrt"/device:CPU:0
-
cnn/norm1/batchnorm/mulMul"/device:CPU:0
/
cnn/norm1/batchnorm/mul_2Mul"/device:CPU:0
-
cnn/norm1/batchnorm/subSub"/device:CPU:0
/
cnn/norm1/batchnorm/mul_1Mul"/device:CPU:0
1
cnn/norm1/batchnorm/add_1AddV2"/device:CPU:0
7
cnn/pool1/MaxPool2d_MklNativeMaxPool"/device:CPU:0
K
,gradient_tape/cnn/norm1/moments/GreaterEqualGreaterEqual"/device:CPU:0
%
cnn/norm1/mul_3Mul"/device:CPU:0
'
cnn/norm1/add_1AddV2"/device:CPU:0
?
cnn/norm1/AssignVariableOp_1AssignVariableOp"/device:CPU:0
6
cnn/conv2/Relu_MklNativeFusedConv2D"/device:CPU:0
-
cnn/norm2/moments/meanMean"/device:CPU:0
%
cnn/norm2/mul_1Mul"/device:CPU:0
%
cnn/norm2/addAddV2"/device:CPU:0
=
cnn/norm2/AssignVariableOpAssignVariableOp"/device:CPU:0
+
cnn/norm2/moments/SubSub"/device:CPU:0
/
cnn/norm2/moments/Mean_2Mean"/device:CPU:0
3
cnn/norm2/moments/Square_1Square"/device:CPU:0
1
cnn/norm2/moments/SquareSquare"/device:CPU:0
/
cnn/norm2/moments/Mean_1Mean"/device:CPU:0
-
cnn/norm2/moments/Sub_1Sub"/device:CPU:0
4
cnn/norm2/moments/varianceMaximum"/device:CPU:0
/
cnn/norm2/batchnorm/addAddV2"/device:CPU:0
1
cnn/norm2/batchnorm/RsqrtRsqrt"/device:CPU:0
-
cnn/norm2/batchnorm/mulMul"/device:CPU:0
/
cnn/norm2/batchnorm/mul_1Mul"/device:CPU:0
/
cnn/norm2/batchnorm/mul_2Mul"/device:CPU:0
-
cnn/norm2/batchnorm/subSub"/device:CPU:0
1
cnn/norm2/batchnorm/add_1AddV2"/device:CPU:0
7
cnn/pool2/MaxPool2d_MklNativeMaxPool"/device:CPU:0
7
cnn/hidden/Relu_MklNativeFusedMatMul"/device:CPU:0
:
cnn/logits/BiasAdd_MklNativeFusedMatMul"/device:CPU:0
ª
tcompile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/SparseSoftmaxCrossEntropyWithLogits#SparseSoftmaxCrossEntropyWithLogits"/device:CPU:0
x
bgradient_tape/compile_loss/sparse_categorical_crossentropy/SparseSoftmaxCrossEntropyWithLogits/mulMul"/device:CPU:0
E
(gradient_tape/cnn/logits/MatMul/MatMul_1
_MklMatMul"/device:CPU:0
'
adam/Square_10Square"/device:CPU:0
!
adam/Sub_43Sub"/device:CPU:0
!
adam/Mul_42Mul"/device:CPU:0
A
adam/AssignAddVariableOp_21AssignAddVariableOp"/device:CPU:0
<
adam/Cast_65/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_21Sqrt"/device:CPU:0
#
adam/Add_21AddV2"/device:CPU:0
!
adam/Sub_42Sub"/device:CPU:0
!
adam/Mul_41Mul"/device:CPU:0
A
adam/AssignAddVariableOp_20AssignAddVariableOp"/device:CPU:0
;
adam/Mul_43/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_43Mul"/device:CPU:0
)
adam/truediv_21RealDiv"/device:CPU:0
A
adam/AssignSubVariableOp_10AssignSubVariableOp"/device:CPU:0
C
&gradient_tape/cnn/logits/MatMul/MatMul
_MklMatMul"/device:CPU:0
<
!gradient_tape/cnn/hidden/ReluGradReluGrad"/device:CPU:0
E
(gradient_tape/cnn/hidden/MatMul/MatMul_1
_MklMatMul"/device:CPU:0
&
adam/Square_8Square"/device:CPU:0
!
adam/Sub_35Sub"/device:CPU:0
!
adam/Mul_34Mul"/device:CPU:0
A
adam/AssignAddVariableOp_17AssignAddVariableOp"/device:CPU:0
<
adam/Cast_53/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_17Sqrt"/device:CPU:0
#
adam/Add_17AddV2"/device:CPU:0
!
adam/Sub_34Sub"/device:CPU:0
!
adam/Mul_33Mul"/device:CPU:0
A
adam/AssignAddVariableOp_16AssignAddVariableOp"/device:CPU:0
;
adam/Mul_35/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_35Mul"/device:CPU:0
)
adam/truediv_17RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_8AssignSubVariableOp"/device:CPU:0
C
&gradient_tape/cnn/hidden/MatMul/MatMul
_MklMatMul"/device:CPU:0
U
-gradient_tape/cnn/pool2/MaxPool2d/MaxPoolGrad_MklNativeMaxPoolGrad"/device:CPU:0
C
-gradient_tape/cnn/norm2/batchnorm/mul_1/Mul_1Mul"/device:CPU:0
A
+gradient_tape/cnn/norm2/batchnorm/mul_1/SumSum"/device:CPU:0
A
+gradient_tape/cnn/norm2/batchnorm/add_1/SumSum"/device:CPU:0
?
)gradient_tape/cnn/norm2/batchnorm/sub/NegNeg"/device:CPU:0
A
+gradient_tape/cnn/norm2/batchnorm/mul_2/MulMul"/device:CPU:0
;
$gradient_tape/cnn/norm2/moments/TileTile"/device:CPU:0
=
'gradient_tape/cnn/norm2/moments/truedivMul"/device:CPU:0
C
-gradient_tape/cnn/norm2/batchnorm/mul_2/Mul_1Mul"/device:CPU:0

AddNAddN"/device:CPU:0
?
)gradient_tape/cnn/norm2/batchnorm/mul/MulMul"/device:CPU:0
G
+gradient_tape/cnn/norm2/batchnorm/RsqrtGrad	RsqrtGrad"/device:CPU:0
A
+gradient_tape/cnn/norm2/batchnorm/mul/Mul_1Mul"/device:CPU:0
&
adam/Square_6Square"/device:CPU:0
!
adam/Sub_27Sub"/device:CPU:0
!
adam/Mul_26Mul"/device:CPU:0
A
adam/AssignAddVariableOp_13AssignAddVariableOp"/device:CPU:0
<
adam/Cast_41/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_13Sqrt"/device:CPU:0
#
adam/Add_13AddV2"/device:CPU:0
!
adam/Sub_26Sub"/device:CPU:0
!
adam/Mul_25Mul"/device:CPU:0
A
adam/AssignAddVariableOp_12AssignAddVariableOp"/device:CPU:0
;
adam/Mul_27/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_27Mul"/device:CPU:0
)
adam/truediv_13RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_6AssignSubVariableOp"/device:CPU:0
&
adam/Square_7Square"/device:CPU:0
!
adam/Sub_31Sub"/device:CPU:0
!
adam/Mul_30Mul"/device:CPU:0
A
adam/AssignAddVariableOp_15AssignAddVariableOp"/device:CPU:0
<
adam/Cast_47/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_15Sqrt"/device:CPU:0
#
adam/Add_15AddV2"/device:CPU:0
!
adam/Sub_30Sub"/device:CPU:0
!
adam/Mul_29Mul"/device:CPU:0
A
adam/AssignAddVariableOp_14AssignAddVariableOp"/device:CPU:0
;
adam/Mul_31/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_31Mul"/device:CPU:0
)
adam/truediv_15RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_7AssignSubVariableOp"/device:CPU:0
A
+gradient_tape/cnn/norm2/batchnorm/mul_1/MulMul"/device:CPU:0
J
,gradient_tape/cnn/hidden/BiasAdd/BiasAddGradBiasAddGrad"/device:CPU:0
&
adam/Square_9Square"/device:CPU:0
!
adam/Sub_39Sub"/device:CPU:0
!
adam/Mul_38Mul"/device:CPU:0
A
adam/AssignAddVariableOp_19AssignAddVariableOp"/device:CPU:0
<
adam/Cast_59/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_19Sqrt"/device:CPU:0
#
adam/Add_19AddV2"/device:CPU:0
!
adam/Sub_38Sub"/device:CPU:0
!
adam/Mul_37Mul"/device:CPU:0
A
adam/AssignAddVariableOp_18AssignAddVariableOp"/device:CPU:0
;
adam/Mul_39/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_39Mul"/device:CPU:0
)
adam/truediv_19RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_9AssignSubVariableOp"/device:CPU:0
J
,gradient_tape/cnn/logits/BiasAdd/BiasAddGradBiasAddGrad"/device:CPU:0
'
adam/Square_11Square"/device:CPU:0
!
adam/Sub_47Sub"/device:CPU:0
!
adam/Mul_46Mul"/device:CPU:0
A
adam/AssignAddVariableOp_23AssignAddVariableOp"/device:CPU:0
<
adam/Cast_71/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_23Sqrt"/device:CPU:0
#
adam/Add_23AddV2"/device:CPU:0
!
adam/Sub_46Sub"/device:CPU:0
!
adam/Mul_45Mul"/device:CPU:0
A
adam/AssignAddVariableOp_22AssignAddVariableOp"/device:CPU:0
;
adam/Mul_47/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_47Mul"/device:CPU:0
)
adam/truediv_23RealDiv"/device:CPU:0
A
adam/AssignSubVariableOp_11AssignSubVariableOp"/device:CPU:0
F
0compile_loss/sparse_categorical_crossentropy/SumSum"/device:CPU:0
R
7compile_loss/sparse_categorical_crossentropy/div_no_nanDivNoNan"/device:CPU:0

mulMul"/device:CPU:0

AddAddV2"/device:CPU:0
3
AssignVariableOpAssignVariableOp"/device:CPU:0
:
div_no_nan/ReadVariableOpReadVariableOp"/device:CPU:0
%

div_no_nanDivNoNan"/device:CPU:0
%
cnn/norm2/mul_3Mul"/device:CPU:0
'
cnn/norm2/add_1AddV2"/device:CPU:0
?
cnn/norm2/AssignVariableOp_1AssignVariableOp"/device:CPU:0
K
,gradient_tape/cnn/norm2/moments/GreaterEqualGreaterEqual"/device:CPU:0
C
(gradient_tape/cnn/norm2/moments/SelectV2SelectV2"/device:CPU:0
9
#gradient_tape/cnn/norm2/moments/NegNeg"/device:CPU:0
9
#gradient_tape/cnn/norm2/moments/MulMul"/device:CPU:0
;
%gradient_tape/cnn/norm2/moments/Mul_1Mul"/device:CPU:0
=
&gradient_tape/cnn/norm2/moments/Tile_2Tile"/device:CPU:0
?
)gradient_tape/cnn/norm2/moments/truediv_2Mul"/device:CPU:0
=
&gradient_tape/cnn/norm2/moments/Tile_1Tile"/device:CPU:0
?
)gradient_tape/cnn/norm2/moments/truediv_1Mul"/device:CPU:0
;
%gradient_tape/cnn/norm2/moments/Mul_2Mul"/device:CPU:0
;
%gradient_tape/cnn/norm2/moments/Mul_3Mul"/device:CPU:0
?
(ArithmeticOptimizer/AddOpsRewrite_AddN_2AddN"/device:CPU:0
;
 gradient_tape/cnn/conv2/ReluGradReluGrad"/device:CPU:0
q
8gradient_tape/cnn/conv2/convolution/Conv2DBackpropFilter&_MklNativeConv2DBackpropFilterWithBias"/device:CPU:0
&
adam/Square_4Square"/device:CPU:0
!
adam/Sub_19Sub"/device:CPU:0
!
adam/Mul_18Mul"/device:CPU:0
@
adam/AssignAddVariableOp_9AssignAddVariableOp"/device:CPU:0
<
adam/Cast_29/ReadVariableOpReadVariableOp"/device:CPU:0
"
adam/Sqrt_9Sqrt"/device:CPU:0
"

adam/Add_9AddV2"/device:CPU:0
!
adam/Sub_18Sub"/device:CPU:0
!
adam/Mul_17Mul"/device:CPU:0
@
adam/AssignAddVariableOp_8AssignAddVariableOp"/device:CPU:0
;
adam/Mul_19/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_19Mul"/device:CPU:0
(
adam/truediv_9RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_4AssignSubVariableOp"/device:CPU:0
&
adam/Square_5Square"/device:CPU:0
!
adam/Sub_23Sub"/device:CPU:0
!
adam/Mul_22Mul"/device:CPU:0
A
adam/AssignAddVariableOp_11AssignAddVariableOp"/device:CPU:0
<
adam/Cast_35/ReadVariableOpReadVariableOp"/device:CPU:0
#
adam/Sqrt_11Sqrt"/device:CPU:0
#
adam/Add_11AddV2"/device:CPU:0
!
adam/Sub_22Sub"/device:CPU:0
!
adam/Mul_21Mul"/device:CPU:0
A
adam/AssignAddVariableOp_10AssignAddVariableOp"/device:CPU:0
;
adam/Mul_23/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_23Mul"/device:CPU:0
)
adam/truediv_11RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_5AssignSubVariableOp"/device:CPU:0
g
7gradient_tape/cnn/conv2/convolution/Conv2DBackpropInput_MklNativeConv2DBackpropInput"/device:CPU:0
U
-gradient_tape/cnn/pool1/MaxPool2d/MaxPoolGrad_MklNativeMaxPoolGrad"/device:CPU:0
A
+gradient_tape/cnn/norm1/batchnorm/mul_1/MulMul"/device:CPU:0
A
+gradient_tape/cnn/norm1/batchnorm/add_1/SumSum"/device:CPU:0
&
adam/Square_3Square"/device:CPU:0
!
adam/Sub_15Sub"/device:CPU:0
!
adam/Mul_14Mul"/device:CPU:0
@
adam/AssignAddVariableOp_7AssignAddVariableOp"/device:CPU:0
<
adam/Cast_23/ReadVariableOpReadVariableOp"/device:CPU:0
"
adam/Sqrt_7Sqrt"/device:CPU:0
"

adam/Add_7AddV2"/device:CPU:0
!
adam/Sub_14Sub"/device:CPU:0
!
adam/Mul_13Mul"/device:CPU:0
@
adam/AssignAddVariableOp_6AssignAddVariableOp"/device:CPU:0
;
adam/Mul_15/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_15Mul"/device:CPU:0
(
adam/truediv_7RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_3AssignSubVariableOp"/device:CPU:0
?
)gradient_tape/cnn/norm1/batchnorm/sub/NegNeg"/device:CPU:0
C
-gradient_tape/cnn/norm1/batchnorm/mul_2/Mul_1Mul"/device:CPU:0
A
+gradient_tape/cnn/norm1/batchnorm/mul_2/MulMul"/device:CPU:0
;
$gradient_tape/cnn/norm1/moments/TileTile"/device:CPU:0
=
'gradient_tape/cnn/norm1/moments/truedivMul"/device:CPU:0
C
-gradient_tape/cnn/norm1/batchnorm/mul_1/Mul_1Mul"/device:CPU:0
A
+gradient_tape/cnn/norm1/batchnorm/mul_1/SumSum"/device:CPU:0

AddN_3AddN"/device:CPU:0
A
+gradient_tape/cnn/norm1/batchnorm/mul/Mul_1Mul"/device:CPU:0
&
adam/Square_2Square"/device:CPU:0
!
adam/Sub_11Sub"/device:CPU:0
!
adam/Mul_10Mul"/device:CPU:0
@
adam/AssignAddVariableOp_5AssignAddVariableOp"/device:CPU:0
<
adam/Cast_17/ReadVariableOpReadVariableOp"/device:CPU:0
"
adam/Sqrt_5Sqrt"/device:CPU:0
"

adam/Add_5AddV2"/device:CPU:0
!
adam/Sub_10Sub"/device:CPU:0
 

adam/Mul_9Mul"/device:CPU:0
@
adam/AssignAddVariableOp_4AssignAddVariableOp"/device:CPU:0
;
adam/Mul_11/ReadVariableOpReadVariableOp"/device:CPU:0
!
adam/Mul_11Mul"/device:CPU:0
(
adam/truediv_5RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_2AssignSubVariableOp"/device:CPU:0
?
)gradient_tape/cnn/norm1/batchnorm/mul/MulMul"/device:CPU:0
G
+gradient_tape/cnn/norm1/batchnorm/RsqrtGrad	RsqrtGrad"/device:CPU:0
C
(gradient_tape/cnn/norm1/moments/SelectV2SelectV2"/device:CPU:0
9
#gradient_tape/cnn/norm1/moments/NegNeg"/device:CPU:0
9
#gradient_tape/cnn/norm1/moments/MulMul"/device:CPU:0
;
%gradient_tape/cnn/norm1/moments/Mul_1Mul"/device:CPU:0
=
&gradient_tape/cnn/norm1/moments/Tile_2Tile"/device:CPU:0
?
)gradient_tape/cnn/norm1/moments/truediv_2Mul"/device:CPU:0
=
&gradient_tape/cnn/norm1/moments/Tile_1Tile"/device:CPU:0
?
)gradient_tape/cnn/norm1/moments/truediv_1Mul"/device:CPU:0
;
%gradient_tape/cnn/norm1/moments/Mul_2Mul"/device:CPU:0
;
%gradient_tape/cnn/norm1/moments/Mul_3Mul"/device:CPU:0
?
(ArithmeticOptimizer/AddOpsRewrite_AddN_5AddN"/device:CPU:0
;
 gradient_tape/cnn/conv1/ReluGradReluGrad"/device:CPU:0
q
8gradient_tape/cnn/conv1/convolution/Conv2DBackpropFilter&_MklNativeConv2DBackpropFilterWithBias"/device:CPU:0
 

adam/Sub_2Sub"/device:CPU:0
 

adam/Mul_1Mul"/device:CPU:0
>
adam/AssignAddVariableOpAssignAddVariableOp"/device:CPU:0
:
adam/Mul_3/ReadVariableOpReadVariableOp"/device:CPU:0
 

adam/Mul_3Mul"/device:CPU:0
$
adam/SquareSquare"/device:CPU:0
 

adam/Sub_3Sub"/device:CPU:0
 

adam/Mul_2Mul"/device:CPU:0
@
adam/AssignAddVariableOp_1AssignAddVariableOp"/device:CPU:0
;
adam/Cast_5/ReadVariableOpReadVariableOp"/device:CPU:0
"
adam/Sqrt_1Sqrt"/device:CPU:0
"

adam/Add_1AddV2"/device:CPU:0
(
adam/truediv_1RealDiv"/device:CPU:0
>
adam/AssignSubVariableOpAssignSubVariableOp"/device:CPU:0
 

adam/Sub_6Sub"/device:CPU:0
 

adam/Mul_5Mul"/device:CPU:0
@
adam/AssignAddVariableOp_2AssignAddVariableOp"/device:CPU:0
:
adam/Mul_7/ReadVariableOpReadVariableOp"/device:CPU:0
 

adam/Mul_7Mul"/device:CPU:0
&
adam/Square_1Square"/device:CPU:0
 

adam/Sub_7Sub"/device:CPU:0
 

adam/Mul_6Mul"/device:CPU:0
@
adam/AssignAddVariableOp_3AssignAddVariableOp"/device:CPU:0
<
adam/Cast_11/ReadVariableOpReadVariableOp"/device:CPU:0
"
adam/Sqrt_3Sqrt"/device:CPU:0
"

adam/Add_3AddV2"/device:CPU:0
(
adam/truediv_3RealDiv"/device:CPU:0
@
adam/AssignSubVariableOp_1AssignSubVariableOp"/device:CPU:0